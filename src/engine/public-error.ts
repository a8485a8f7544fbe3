/** An error that Holdfast raises inside a handler, and whose text the caller may see if the handler lets it through. */
export class PublicError extends Error {
  override readonly name: string = "PublicError";
}

/** Thrown by `task.files`. Its text names the file and the cause, and is safe to show to the caller. */
export class FileError extends PublicError {
  override readonly name: string = "FileError";
  /** Whether another try may help. */
  readonly retryable: boolean;

  constructor(message: string, retryable: boolean) {
    super(message);
    this.retryable = retryable;
  }
}
