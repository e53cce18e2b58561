/**
 * The rig's own network: a namespace with nothing but loopback, and no route out. Pods and callers take addresses
 * from the ranges reserved for documentation, all of them local.
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const ADDRESS = {
  /** Connections to it are captured for the sidecar, as Istio's own rules would. */
  sidecar: "192.0.2.10",
  gateway: "192.0.2.20",
  /** The application with no sidecar, on every port. */
  backend: "192.0.2.30",
  /** istiod, Authorino and Limitador. */
  services: "192.0.2.40",
  /** Any of 198.51.100.0/24 will do. */
  caller: "198.51.100.1",
};

export const PORT = { application: 19000, authorino: 50051, limitador: 8081, limitadorHttp: 19080 };
export const ISTIOD = "istiod.istio-system.svc";
export const LIMITADOR = "limitador-limitador.kuadrant-system.svc.cluster.local";

/** A sidecar calls its application from this address. */
const FROM_SIDECAR = "127.0.0.6";
const INBOUND_PORT = 15006;

const CAPTURE = `table ip rig {
  chain output {
    type nat hook output priority -100
    ip saddr ${FROM_SIDECAR} ip daddr ${ADDRESS.sidecar} meta l4proto tcp redirect to :${PORT.application}
    ip daddr ${ADDRESS.backend} meta l4proto tcp redirect to :${PORT.application}
    ip daddr ${ADDRESS.sidecar} meta l4proto tcp redirect to :${INBOUND_PORT}
  }
}`;

/** Namespaces for the network, for mounts, and for processes, so that no program outlives the command. */
export function isolated(command: string[]): string[] {
  const namespaces = ["--net", "--mount", "--pid", "--mount-proc", "--map-root-user"];
  return ["unshare", ...namespaces, "--fork", "--kill-child", ...command];
}

/** Refuses to touch any network but a new one. */
export function setUpNetwork(): void {
  const run = (program: string, args: string, input = "") =>
    execFileSync(program, args.split(" "), { input, encoding: "utf8" });
  const isNew = process.pid === 1 && JSON.parse(run("ip", "-json address show up")).every(({ ifname }) => !ifname);
  if (!isNew) throw new Error("the rig runs only in namespaces of its own: start it through traffic.test.ts");

  run("ip", "link set lo up");
  run("ip", "address add 192.0.2.0/24 dev lo");
  run("ip", "address add 198.51.100.0/24 dev lo");
  run("nft", "--file -", CAPTURE);
  const files = {
    hosts: `127.0.0.1 localhost\n${ADDRESS.services} ${ISTIOD} ${LIMITADOR}\n`,
    "resolv.conf": "nameserver 127.0.0.1\n",
  };
  const folder = mkdtempSync(join(tmpdir(), "meshwright-etc-"));
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, name), text);
    execFileSync("mount", ["--bind", join(folder, name), `/etc/${name}`]);
  }
  rmSync(folder, { recursive: true });
}
