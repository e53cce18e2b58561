/** A server's certificate files, checked before use and followed as they are renewed. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { equalJson } from "../../patch/json.ts";
import { type Logger, messageOf } from "../../runtime/logger.ts";
import { SettingsError } from "../../runtime/settings.ts";

/** Kubernetes renews a mounted Secret by swapping a symlink, which file watches miss. Reading it again does not. */
const POLL_MS = 1000;

/** Paths of PEM files. */
export interface TlsFiles {
  cert: string;
  key: string;
  /** When given, every client must show a certificate that one of these authorities signed. */
  clientCa?: string;
}

/** A key pair that is kept somewhere other than in files. It is read again every second. */
export interface TlsSource extends Pick<TlsFiles, "clientCa"> {
  readKeyPair(): Promise<{ cert: string; key: string }>;
}

export interface Credentials {
  cert: string;
  key: string;
  ca?: string;
}

/** Throws a `SettingsError` that names the file which is missing, cut short or not of this pair. */
export async function readCredentials(source: TlsFiles | TlsSource): Promise<Credentials> {
  const pair = await ("readKeyPair" in source ? source.readKeyPair() : readKeyPairFiles(source));
  if (source.clientCa === undefined) return pair;
  // An empty list of authorities would stand for the public ones, and let in anyone with a public certificate.
  const [ca] = await readPem(source.clientCa, "certificate", parseCertificates);
  return { ...pair, ca };
}

async function readKeyPairFiles(files: TlsFiles): Promise<Credentials> {
  const [cert, leaf] = await readPem(files.cert, "certificate", parseCertificates);
  const [key, privateKey] = await readPem(files.key, "unencrypted private key", createPrivateKey);
  if (!leaf.checkPrivateKey(privateKey)) {
    throw new SettingsError(`${files.key} is not the key of the certificate in ${files.cert}`);
  }
  return { cert, key };
}

async function readPem<T>(path: string, what: string, parse: (pem: string) => T): Promise<[string, T]> {
  const pem = await readFile(path, "utf8").catch((error) => {
    throw new SettingsError(`cannot read the ${what}: ${messageOf(error)}`);
  });
  try {
    return [pem, parse(pem)];
  } catch {
    throw new SettingsError(`${path} holds no complete ${what} in PEM form`);
  }
}

/** The first certificate, provided that the whole chain is sound. */
function parseCertificates(pem: string): X509Certificate {
  for (const block of pem.split(/(?=-----BEGIN CERTIFICATE-----)/).slice(1)) new X509Certificate(block);
  return new X509Certificate(pem);
}

/** Calls `use` whenever the files hold new, sound credentials, until the returned function is called. */
export function followCredentials(
  files: TlsFiles | TlsSource,
  initial: Credentials,
  log: Logger,
  use: (credentials: Credentials) => void,
): () => void {
  let current = initial;
  let reported: string | undefined;

  async function poll(): Promise<void> {
    try {
      const latest = await readCredentials(files);
      if (!equalJson(latest, current)) {
        use(latest);
        current = latest;
        log.info("certificate renewed", { validTo: new X509Certificate(latest.cert).validTo });
      }
      reported = undefined;
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== reported) log.warn("keeping the previous certificate", { problem });
      reported = problem;
    }
  }

  const timer = setInterval(poll, POLL_MS).unref();
  return () => clearInterval(timer);
}
