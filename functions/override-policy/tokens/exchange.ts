/** Trading a username and a password for a token. */
import * as z from "zod";
import type { Clock } from "../../../shared/runtime/clock.ts";
import { type Outbound, OutboundError } from "../outbound/outbound.ts";
import type { Login } from "./credential.ts";
import type { Token } from "./stored.ts";

/** The last second that RFC 3339 can write. */
const END_OF_TIME = Date.UTC(9999, 11, 31, 23, 59, 59);

/** A token must fit in a header, and many of them in one Secret. */
const issued = z.object({ token: z.string().regex(/^[\x20-\x7e]{1,16384}$/), expireAt: z.number().nullish() });

/** Rejects with an `OutboundError`, or with the signal's reason. */
export async function fetchToken(login: Login, outbound: Outbound, clock: Clock, signal: AbortSignal): Promise<Token> {
  const { authUrl, username, password, namespace, lifetimeMs } = login;
  const header = { Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}` };
  const { body } = await outbound.call({ method: "POST", url: authUrl, header }, { namespace, signal });

  const { origin } = new URL(authUrl);
  const { data } = issued.safeParse(body);
  if (!data) throw new OutboundError(`${origin} did not answer with a usable token and a numeric or absent expireAt`);

  const fetchedAt = clock.now();
  const stated = data.expireAt && data.expireAt > 0 ? data.expireAt : fetchedAt + lifetimeMs;
  const expireAt = Math.min(Math.floor(stated / 1000) * 1000, END_OF_TIME);
  if (expireAt <= fetchedAt) {
    throw new OutboundError(`${origin} issued a token that has expired; expireAt is in milliseconds since 1970`);
  }
  return { token: data.token, fetchedAt, expireAt };
}
