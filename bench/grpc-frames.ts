/** A compression flag and a length. */
export const PREFIX = 5;

export function framed(message: Buffer): Buffer {
  const frame = Buffer.concat([Buffer.alloc(PREFIX), message]);
  frame.writeUInt32BE(message.length, 1);
  return frame;
}

export function* messagesIn(body: Buffer): Generator<Buffer> {
  for (let at = 0; at < body.length; ) {
    const end = at + PREFIX + body.readUInt32BE(at + 1);
    yield body.subarray(at + PREFIX, end);
    at = end;
  }
}
