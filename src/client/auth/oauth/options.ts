/** What a person needs in order to approve a device. */
export interface DevicePrompt {
  readonly userCode: string;
  readonly verificationUri: string;
  /** With the code filled in, if the provider offers that. */
  readonly verificationUriComplete?: string;
}

/** What a `TokenStore` keeps. It is plain JSON, and a secret. */
export interface Tokens {
  readonly accessToken: string;
  readonly refreshToken?: string;
  /** When to get new ones, in milliseconds since 1970. It is a little before they expire. */
  readonly renewAt?: number;
}

/**
 * Keeps tokens between clients or processes. A `Map` is one. A key names the agent, the provider, the client and the
 * scopes.
 */
export interface TokenStore {
  get(key: string): Tokens | undefined | Promise<Tokens | undefined>;
  set(key: string, tokens: Tokens): unknown;
  delete(key: string): unknown;
}

/**
 * The flow is the authorization code's with `authorize`, the device's with `onDeviceCode`, and otherwise client
 * credentials.
 */
export interface OAuthOptions {
  clientId: string;
  /** Goes only to `issuer`, `tokenUrl` or a host in `allowHosts`. */
  clientSecret?: string;
  /** The provider, whose endpoints are discovered. The card's are then ignored. */
  issuer?: string;
  /** Used in place of the card's. */
  tokenUrl?: string;
  /** Those that the card requires when left out. */
  scopes?: readonly string[];
  /** Whom the token is for (RFC 8707): the agent's address as you gave it, by default. `false` names nobody. */
  resource?: string | false;
  /** Added to requests for a token, such as `audience`. */
  parameters?: Readonly<Record<string, string>>;
  /** Shows a person where to approve this device. */
  onDeviceCode?: (prompt: DevicePrompt) => unknown;
  /** Sends a person to `url`, and gives the URL that their browser was redirected to. Needs `redirectUri`. */
  authorize?: (url: URL, signal: AbortSignal) => string | URL | Promise<string | URL>;
  redirectUri?: string;
  /** Without one, tokens last as long as the client. */
  store?: TokenStore;
}
