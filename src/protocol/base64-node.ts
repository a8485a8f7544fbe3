/** `#base64` on Node, where `Buffer` is several times faster than the web's functions. */
export function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

/** Takes either alphabet. What it makes of text that is not base64 is unspecified, and it may throw. */
export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Buffer.from(text, "base64");
}
