/** Bounds on what is read from the other side. */
export interface WireLimits {
  /** The size of one request, response or stream event. */
  messageBytes: number;
  /** How deep `data` and `metadata` may nest. */
  nesting: number;
  /** The length of any id, in characters. */
  idLength: number;
}

export const WIRE_LIMITS: Readonly<WireLimits> = { messageBytes: 32 * 1024 * 1024, nesting: 100, idLength: 256 };
