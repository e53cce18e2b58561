/** A throwaway certificate authority, for servers and clients on loopback. It needs `openssl`. */
import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CONFIG = `
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
[leaf]
subjectAltName = IP:127.0.0.1, IP:::1, DNS:localhost, DNS:COMMON_NAME
extendedKeyUsage = serverAuth, clientAuth
`;

/** Every value is PEM text. */
export interface Authority {
  ca: string;
  /** A new pair, good for a loopback server, a server of that name and a client. */
  issue(commonName?: string): { cert: string; key: string };
}

/** An intermediate authority is signed by a root that is then thrown away. */
export function createAuthority({ intermediate = false } = {}): Authority {
  const caKey = newKey();
  const create = (signing: string, files: Record<string, string>) => {
    const subject = `/CN=test-authority-${randomInt(2 ** 32)}`;
    return openssl(`req -x509 -config config -extensions authority ${signing} -days 2 -subj ${subject}`, files);
  };
  const rootKey = intermediate ? newKey() : caKey;
  const root = create("-key rootKey", { rootKey });
  const ca = intermediate ? create("-key caKey -CA root -CAkey rootKey", { caKey, root, rootKey }) : root;
  return {
    ca,
    issue(commonName = "localhost") {
      const key = newKey();
      const request = openssl(`req -new -config config -key key -subj /CN=${commonName}`, { key });
      const signing = `-CA ca -CAkey caKey -set_serial ${randomInt(1, 2 ** 32)} -days 2 -sha256`;
      const files = { request, ca, caKey, config: CONFIG.replace("COMMON_NAME", commonName) };
      const cert = openssl(`x509 -req -in request -extfile config -extensions leaf ${signing}`, files);
      return { cert, key };
    },
  };
}

function newKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  return privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

/** Runs in a folder that holds `files`, and that is gone afterwards. */
function openssl(command: string, files: Record<string, string>): string {
  const cwd = mkdtempSync(join(tmpdir(), "meshwright-tls-"));
  try {
    for (const [name, text] of Object.entries({ config: CONFIG, ...files })) writeFileSync(join(cwd, name), text);
    return execFileSync("openssl", command.split(" "), { cwd, encoding: "utf8", stdio: "pipe" });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
