import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";

export const AUDIENCE = "https://agent.test";
export const SCOPES = ["read", "write", "admin"];
/** A confidential client, for the client credentials flow. */
export const SERVICE = { clientId: "service", clientSecret: "s3cret of the service", resource: AUDIENCE };
/** A public client, for the device and authorization code flows. */
export const APP = { clientId: "app", redirectUri: "http://127.0.0.1/callback", resource: AUDIENCE };

const clients = [
  {
    client_id: SERVICE.clientId,
    client_secret: SERVICE.clientSecret,
    grant_types: ["client_credentials"],
    response_types: [],
  },
  {
    client_id: APP.clientId,
    application_type: "native",
    token_endpoint_auth_method: "none",
    redirect_uris: [APP.redirectUri],
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
  },
];

function newKey() {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID(), alg: "ES256" };
}

/** Plays a person at a browser, who submits each form until one leads to the app or none is left. */
async function browse(start: string, login: string) {
  const cookies = new Map<string, string>();
  let url = new URL(start);
  let body: URLSearchParams | undefined;
  while (!url.href.startsWith(APP.redirectUri)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    if (response.status >= 400) throw new Error(`The provider refused ${url.pathname}: ${page.slice(-600)}`);
    const location = response.headers.get("location");
    const next = location ?? /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    if (next === undefined) break;
    url = new URL(next, url);
    const hidden = [...page.matchAll(/type="hidden" name="([^"]+)" value="([^"]*)"/g)].map((field) => field.slice(1));
    body = location ? undefined : new URLSearchParams([...hidden, ["login", login], ["password", "any"]]);
  }
  return url.href;
}

/** A real OpenID provider on loopback, for one test. Access tokens are JWTs that last `lifetime` seconds. */
export async function oidcProvider({ audience = AUDIENCE, lifetime = 600 } = {}) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const issuer = `http://127.0.0.1:${server.address().port}`;
  /** The grant type of each token issued. */
  const grants: string[] = [];
  /** The path of each request. */
  const requests: string[] = [];
  let keys = [];
  let handle;

  /** Signs with a new key from now on. The old ones stay published unless `keepOld` is false. */
  function rotateKeys({ keepOld = true } = {}) {
    keys = [newKey(), ...(keepOld ? keys : [])];
    const jwt = { sign: { alg: "ES256", kid: keys[0].kid } };
    const provider = new Provider(issuer, {
      clients,
      clientDefaults: { id_token_signed_response_alg: "ES256" },
      jwks: { keys },
      cookies: { keys: ["for tests"] },
      findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
      issueRefreshToken: () => true,
      ttl: {
        ...Object.fromEntries(
          ["DeviceCode", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"].map((kind) => [kind, 600]),
        ),
        AccessToken: lifetime,
        ClientCredentials: lifetime,
      },
      features: {
        clientCredentials: { enabled: true },
        deviceFlow: { enabled: true },
        resourceIndicators: {
          defaultResource: () => audience,
          useGrantedResource: () => true,
          getResourceServerInfo: (_, audience) => ({
            audience,
            scope: SCOPES.join(" "),
            accessTokenFormat: "jwt",
            jwt,
          }),
        },
      },
    });
    provider.on("grant.success", (context) => grants.push(context.oidc.params.grant_type));
    handle = provider.callback();
  }
  rotateKeys();
  server.on("request", (request, response) => {
    requests.push(request.url.split("?")[0]);
    handle(request, response);
  });

  /** An access token of `SERVICE`. `resource` becomes its audience. */
  async function token({ scope = "read", resource = audience } = {}): Promise<string> {
    const secret = btoa(`${SERVICE.clientId}:${encodeURIComponent(SERVICE.clientSecret)}`);
    const response = await fetch(`${issuer}/token`, {
      method: "POST",
      headers: { authorization: `Basic ${secret}` },
      body: new URLSearchParams({ grant_type: "client_credentials", scope, resource }),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()).access_token;
  }

  return {
    issuer,
    audience,
    discoveryUrl: `${issuer}/.well-known/openid-configuration`,
    jwksUrl: `${issuer}/jwks`,
    tokenUrl: `${issuer}/token`,
    authorizationUrl: `${issuer}/auth`,
    deviceAuthorizationUrl: `${issuer}/device/auth`,
    grants,
    requests,
    token,
    rotateKeys,
    /** Signs in and consents at an authorization URL or a complete verification URI. Gives the URL it ends at. */
    signIn: (url: string | URL, user = "alice") => browse(String(url), user),
  };
}
