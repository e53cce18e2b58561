/** An issuer of tokens, with a key that is made for the run. */
import { generateKeyPairSync, sign } from "node:crypto";

const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");

export function createIssuer(issuer: string) {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return {
    issuer,
    jwks: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }),
    sign(claims): string {
      const text = `${encode({ alg: "ES256" })}.${encode({ iss: issuer, ...claims })}`;
      const signature = sign("sha256", Buffer.from(text), { key: privateKey, dsaEncoding: "ieee-p1363" });
      return `${text}.${signature.toString("base64url")}`;
    },
  };
}
