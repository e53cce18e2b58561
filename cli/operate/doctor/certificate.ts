/** Judges a webhook's certificate as the API server would. No message quotes the Secret. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import type { KeyPair } from "../../../shared/deploy/registration/certificates.ts";
import type { Configuration } from "../../../shared/deploy/stored-configurations.ts";
import { timestamp } from "../../../shared/runtime/clock.ts";

const MAX_NOTICE_MS = 30 * 86_400_000;
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface Served {
  /** How messages name the Secret. */
  title: string;
  pair: KeyPair;
  host: string;
  configurations: readonly Configuration[];
  now: number;
  remedy: string;
}

export function certificateFaults({ title, pair, host, configurations, now, remedy }: Served): Fault[] {
  const chain = certificatesIn(pair.cert);
  const [leaf] = chain;
  if (!leaf || !matchesKey(leaf, pair.key)) {
    return [broken("CertificateUnusable", `${title} does not hold a PEM certificate and its key.`, remedy)];
  }

  const faults = [validityFault(leaf, `The certificate in ${title}`, now, remedy)];
  if (!leaf.checkHost(host, { subject: "never" })) {
    faults.push(broken("CertificateMisnamed", `The certificate in ${title} lacks the DNS name ${host}.`, remedy));
  }
  for (const { object, entries } of configurations) {
    // An entry with a URL calls a Knative Service, whose certificate is Knative's.
    const bundles = entries
      .filter(({ clientConfig }) => clientConfig.service)
      .map(({ clientConfig }) => Buffer.from(clientConfig.caBundle ?? "", "base64").toString());
    if (bundles.every((bundle) => isTrusted(chain, certificatesIn(bundle), now))) continue;
    const problem = `The caBundle of ${describeObject(object)} holds no valid authority for the certificate in ${title}, so every review fails.`;
    faults.push(broken("CertificateUntrusted", problem, remedy));
  }
  return faults.filter((fault) => fault !== undefined);
}

/** cert-manager and the registrar renew with a third of the lifetime left, so a sixth means that renewal is failing. */
function validityFault(certificate: X509Certificate, title: string, now: number, remedy: string): Fault | undefined {
  const [from, to] = [Date.parse(certificate.validFrom), Date.parse(certificate.validTo)];
  if (!isCurrent(certificate, now)) {
    const problem = `${title} is valid only from ${timestamp(from)} to ${timestamp(to)}.`;
    return broken("CertificateExpired", problem, remedy);
  }
  if (to - now > Math.min((to - from) / 6, MAX_NOTICE_MS)) return undefined;
  return risky("CertificateExpiring", `${title} expires at ${timestamp(to)}.`, remedy);
}

function isCurrent({ validFrom, validTo }: X509Certificate, now: number): boolean {
  return Date.parse(validFrom) <= now && now <= Date.parse(validTo);
}

/** The leaf's own dates are reported apart. */
function isTrusted(chain: readonly X509Certificate[], roots: readonly X509Certificate[], now: number): boolean {
  const [certificate, ...rest] = chain;
  if (!certificate) return false;
  if (roots.some((root) => root.fingerprint256 === certificate.fingerprint256)) return true;
  const hasSigned = (issuer: X509Certificate) =>
    isCurrent(issuer, now) && certificate.issuer === issuer.subject && certificate.verify(issuer.publicKey);
  const next = rest.find(hasSigned);
  return (
    roots.some(hasSigned) ||
    (next !== undefined && isTrusted([next, ...rest.filter((each) => each !== next)], roots, now))
  );
}

function certificatesIn(pem: string): X509Certificate[] {
  const blocks = pem.match(PEM) ?? [];
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

function matchesKey(certificate: X509Certificate, key: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}
