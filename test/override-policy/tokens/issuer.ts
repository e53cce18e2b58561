/** A token server and a service that accepts its tokens, and policies that use the two. */
import type { Clock } from "../../../shared/runtime/clock.ts";
import { MARKER } from "../outbound/mock-server.ts";
import { cop, copy } from "../support.ts";

export const MINUTE = 60_000;
export const PASSWORD = `${MARKER}-password`;

/** Tokens are numbered in the order of issue, and the service answers with the number of the one that it was shown. */
export async function startIssuer(serve, clock: Clock) {
  const issuer = {
    /** `user:password` of each exchange. */
    logins: [],
    revoked: new Set(),
    lifetimeMs: 60 * MINUTE,
    /** Set it to answer exchanges in another way. */
    fault: undefined,
  };
  const server = await serve(({ url, method, headers: { authorization = "" } }, response) => {
    const [scheme, value = ""] = authorization.split(" ");
    if (url === "/token" && method === "POST" && scheme === "Basic") {
      const count = issuer.logins.push(Buffer.from(value, "base64").toString());
      return issuer.fault
        ? issuer.fault(response)
        : { token: tokenNumber(count), expireAt: clock.now() + issuer.lifetimeMs };
    }
    if (scheme !== "Bearer" || issuer.revoked.has(value)) response.statusCode = 401;
    return { shown: value.replace(`${MARKER}-`, "") };
  });
  const reference = (auth = {}) => ({
    from: "http",
    path: "body.shown",
    http: {
      url: `${server.origin}/data`,
      auth: { authUrl: `${server.origin}/token`, username: "ann", password: PASSWORD, ...auth },
    },
  });
  return Object.assign(issuer, server, {
    reference,
    /** It annotates an object with the number of the token that was used. */
    policy: (name = "zone", auth = {}) => cop(name, [copy(reference(auth))]),
  });
}

export const tokenNumber = (count: number) => `${MARKER}-${count}`;
