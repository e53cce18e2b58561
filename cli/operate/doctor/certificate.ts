/** Judges a webhook's certificate as the API server would. No message quotes the Secret. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import type { Configuration } from "../../../shared/deploy/stored-configurations.ts";
import { timestamp } from "../../../shared/runtime/clock.ts";

const MAX_NOTICE_MS = 30 * 86_400_000;
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const REISSUE = "Issue a new certificate into that Secret, or add knative/components/cert-manager.";

const pair = z.object({ "tls.crt": z.string(), "tls.key": z.string() });

export interface Served {
  /** How messages name the Secret. */
  title: string;
  secret: KubeObject | undefined;
  host: string;
  configurations: readonly Configuration[];
  now: number;
}

export function certificateFaults({ title, secret, host, configurations, now }: Served): Fault[] {
  if (!secret) {
    const remedy = `Add knative/components/cert-manager, or create it with a certificate for ${host}.`;
    return [broken("CertificateMissing", `${title} is missing, so the webhook's pods cannot start.`, remedy)];
  }
  const data = pair.safeParse(secret.data).data;
  const chain = certificatesIn(data?.["tls.crt"]);
  const [leaf] = chain;
  if (!data || !leaf || !matchesKey(leaf, data["tls.key"])) {
    const problem = `${title} does not hold a PEM certificate in tls.crt and its key in tls.key.`;
    return [broken("CertificateUnusable", problem, REISSUE)];
  }

  const faults = [validityFault(leaf, `The certificate in ${title}`, now)];
  if (!leaf.checkHost(host, { subject: "never" })) {
    faults.push(broken("CertificateMisnamed", `The certificate in ${title} lacks the DNS name ${host}.`, REISSUE));
  }
  for (const { object, entries } of configurations) {
    const bundles = entries.map(({ clientConfig }) => certificatesIn(clientConfig.caBundle));
    if (bundles.every((roots) => isTrusted(chain, roots, now))) continue;
    const problem = `The caBundle of ${describeObject(object)} holds no valid authority for the certificate in ${title}, so every review fails.`;
    const remedy = "Set each caBundle to the certificate's authority. With cert-manager, see its cainjector's log.";
    faults.push(broken("CertificateUntrusted", problem, remedy));
  }
  return faults.filter((fault) => fault !== undefined);
}

/** cert-manager renews with a third of the lifetime left, so a sixth means that renewal is failing. */
function validityFault(certificate: X509Certificate, title: string, now: number): Fault | undefined {
  const [from, to] = [Date.parse(certificate.validFrom), Date.parse(certificate.validTo)];
  if (!isCurrent(certificate, now)) {
    const problem = `${title} is valid only from ${timestamp(from)} to ${timestamp(to)}, so every review fails.`;
    return broken("CertificateExpired", problem, REISSUE);
  }
  if (to - now > Math.min((to - from) / 6, MAX_NOTICE_MS)) return undefined;
  return risky("CertificateExpiring", `${title} expires at ${timestamp(to)}.`, REISSUE);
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

function certificatesIn(base64 = ""): X509Certificate[] {
  const blocks = Buffer.from(base64, "base64").toString().match(PEM) ?? [];
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

function matchesKey(certificate: X509Certificate, base64: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(Buffer.from(base64, "base64")));
  } catch {
    return false;
  }
}
