/** Decodes a JWT, and checks its signature against keys that are at hand. Nothing is fetched. */
import { constants, createHmac, createPublicKey, verify } from "node:crypto";
import * as z from "zod";

const jsonObject = z.record(z.string(), z.unknown());
const tokenHeader = z.object({ alg: z.string(), kid: z.string().optional() });
const keySet = z.object({
  keys: z.array(z.looseObject({ kty: z.string(), kid: z.string().optional(), alg: z.string().optional() })),
});

export type Claims = z.output<typeof jsonObject>;

export interface Jwt {
  header: z.output<typeof tokenHeader>;
  claims: Claims;
  signedText: string;
  signature: Buffer;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Returns `undefined` for text that is no JWT. */
export function decodeJwt(token: string): Jwt | undefined {
  const [, first, second, third] = /^([\w-]+=*)\.([\w-]+=*)\.([\w-]*=*)$/.exec(token) ?? [];
  const readPart = (part = "") => parseJson(Buffer.from(part, "base64url").toString());
  const header = tokenHeader.safeParse(readPart(first)).data;
  const claims = jsonObject.safeParse(readPart(second)).data;
  const signature = Buffer.from(third ?? "", "base64url");
  return header && claims && { header, claims, signedText: `${first}.${second}`, signature };
}

const KEY_TYPES: Readonly<Record<string, string>> = { RS: "RSA", PS: "RSA", ES: "EC", HS: "oct", EdDSA: "OKP" };

/** `jwks` is the text of a key set. As in Envoy, a key is tried unless it names another `kid` or algorithm. */
export function isSignedBy({ header, signedText, signature }: Jwt, jwks: string): boolean {
  const [, family = header.alg, bits] = /^([RPEH]S)(256|384|512)$/.exec(header.alg) ?? [];
  if (!bits && family !== "EdDSA") return false;
  const hash = bits ? `sha${bits}` : null;
  const keys = (keySet.safeParse(parseJson(jwks)).data?.keys ?? []).filter(
    ({ kty, kid, alg = header.alg }) =>
      kty === KEY_TYPES[family] && alg === header.alg && (!kid || !header.kid || kid === header.kid),
  );
  return keys.some((jwk) => {
    if (hash && family === "HS") {
      const secret = Buffer.from(String(jwk.k), "base64url");
      return createHmac(hash, secret).update(signedText).digest().equals(signature);
    }
    try {
      const key = createPublicKey({ key: jwk, format: "jwk" });
      const padding = family === "PS" ? constants.RSA_PKCS1_PSS_PADDING : undefined;
      return verify(hash, Buffer.from(signedText), { key, padding, dsaEncoding: "ieee-p1363" }, signature);
    } catch {
      // A key that cannot be imported verifies nothing, in Envoy as here.
      return false;
    }
  });
}
