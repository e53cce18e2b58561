/**
 * Which certificate a webhook serves: the one that cert-manager or the user supplies, or else one of our own. The
 * `caBundle` holds that certificate itself, which Go accepts as a root, so no authority's key has to be kept anywhere.
 * https://github.com/golang/go/blob/go1.24.0/src/crypto/x509/verify.go (`opts.Roots.contains(c)`)
 */
import { createPrivateKey, KeyObject, randomBytes, webcrypto, X509Certificate } from "node:crypto";
import type { KubeObject } from "../../cluster/object.ts";
import { readSecretText } from "./credentials.ts";

const HOUR_MS = 3_600_000;
const LIFETIME_MS = 365 * 24 * HOUR_MS;
const OWN_NAME = "meshwright-webhook-";
/** A certificate with less time left might not outlast the rotation that replaces it. */
const LAST_MINUTES_MS = 5 * 60_000;

export interface KeyPair {
  cert: string;
  key: string;
}

/** The pair in a TLS Secret, if the API server would accept it for the host. */
export function readSupplied(secret: KubeObject | undefined, host: string, now: number): KeyPair | undefined {
  const pair = { cert: readSecretText(secret, "tls.crt"), key: readSecretText(secret, "tls.key") };
  return isUsable(pair, host, now) ? pair : undefined;
}

/** The pair to serve from now on, or `undefined` when one has to be issued. */
export function choosePair(
  served: KeyPair | undefined,
  supplied: KeyPair | undefined,
  host: string,
  now: number,
): KeyPair | undefined {
  if (supplied) return supplied;
  if (!served || !isUsable(served, host, now)) return undefined;
  const { subject, validTo } = new X509Certificate(served.cert);
  const isFresh = Date.parse(validTo) - now > LIFETIME_MS / 3;
  return subject.startsWith(`CN=${OWN_NAME}`) && isFresh ? { cert: served.cert, key: served.key } : undefined;
}

function isUsable({ cert, key }: KeyPair, host: string, now: number): boolean {
  try {
    const leaf = new X509Certificate(cert);
    const isCurrent = Date.parse(leaf.validFrom) <= now && now + LAST_MINUTES_MS < Date.parse(leaf.validTo);
    return (
      isCurrent &&
      leaf.checkHost(host, { subject: "never" }) !== undefined &&
      leaf.checkPrivateKey(createPrivateKey(key))
    );
  } catch {
    return false;
  }
}

/** The first certificate of a chain. Trusting its issuer too would trust whatever else that has signed. */
export function extractLeaf(chain: string): string {
  return new X509Certificate(chain).toString();
}

export async function issueCertificate(host: string, now: number): Promise<KeyPair> {
  // The library finds its parts by reflection, and needs this loaded first.
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${OWN_NAME}${randomBytes(8).toString("hex")}`,
    // The API server's clock may be behind ours.
    notBefore: new Date(now - HOUR_MS),
    notAfter: new Date(now + LIFETIME_MS),
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([{ type: "dns", value: host }]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });
  return { cert: `${certificate.toString("pem")}\n`, key: key.toString() };
}
