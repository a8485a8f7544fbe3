/** `#base64` where there is no `Buffer`. `btoa` and `atob` work on text with one character for each byte. */
export function toBase64(bytes: Uint8Array): string {
  return btoa(new TextDecoder("utf-16le").decode(new Uint16Array(bytes)));
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
