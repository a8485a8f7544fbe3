/** The running code cannot go on with a task, although other code could. The task is held. Its caller sees the message. */
export class Mismatch extends Error {
  override readonly name: string = "Mismatch";
}
