/** The ways in which a thousand policies can be laid out, each with an edit that widens one of them. */
import type { AccessChange } from "../../shared/analysis/diff/change.ts";
import * as make from "../explain/support.ts";

export interface Layout {
  /** The arguments of `explain`, and its verdict before any edit. */
  question: string[];
  verdict: string;
  shared: object[];
  /** The nth policy, with what it is about. */
  policy(index: number, widened: boolean): object[];
  /** How many edits the lines of a report tell of. */
  editsIn(access: AccessChange[]): number;
}

const affected = (access: AccessChange[]) => access.flatMap(({ affects }) => affects).length;

const home = (index: number) => `team${Math.floor(index / 20)}`;

const inMesh = (to: string) => `--from team0/web --to ${to} --port 8080 --method GET --path /s0/1`.split(" ");

const grant = (name: string, destination: string, index: number, widened: boolean) =>
  make.grant(
    name,
    destination,
    ["web", `s${index + 1}`],
    [
      { pathRegex: `/s${index}/.*`, methods: widened ? ["GET", "DELETE"] : ["GET"] },
      { pathRegex: "/health$", methods: ["GET"] },
    ],
  );

const behind = (name: string) => [make.deployment(name), make.service(name)];

/** Each route has two rules. Its policy covers both, and after the edit only the first. */
function authPolicies(hostOf: (index: number) => string, baseOf = (_index: number) => ""): Layout {
  return {
    question: ["--url", `http://${hostOf(0).replace("*", "www")}${baseOf(0)}/admin`],
    verdict: "external",
    shared: [make.gateway()],
    editsIn: affected,
    policy(index, widened) {
      const [name, base] = [`r${index}`, baseOf(index)];
      const matches = [make.prefix(`${base}/admin`), make.prefix(`${base}/p${index}`)];
      return [
        ...behind(name),
        make.httpRoute(name, [hostOf(index)], matches, { backend: name }),
        make.authPolicy(name, name, widened ? { routeSelectors: [{ matches: matches.slice(0, 1) }] } : {}),
      ];
    },
  };
}

export const LAYOUTS: Record<string, Layout> = {
  TrafficTargets: {
    question: inMesh("team0/s0"),
    verdict: "allow",
    shared: [],
    editsIn: affected,
    policy: (index, widened) => [
      make.deployment(`${home(index)}/s${index}`, `s${index}`, { app: `s${index}` }),
      ...grant(`${home(index)}/s${index}`, `s${index}`, index, widened),
    ],
  },
  "TrafficTargets on one account": {
    question: inMesh("team0/api"),
    verdict: "allow",
    shared: [make.deployment("team0/api", "api", { app: "api" })],
    policy: (index, widened) => grant(`team0/s${index}`, "api", index, widened),
    // The caller that all of them share gets a line of its own.
    editsIn: (access) => access.filter(({ summary }) => summary.startsWith("team0/s")).length,
  },
  "AuthPolicies, a hostname each": authPolicies((index) => `h${index}.example.com`),
  "AuthPolicies, a wildcard each": authPolicies((index) => `*.h${index}.example.com`),
  "AuthPolicies on one hostname": {
    ...authPolicies(
      () => "example.com",
      (index) => `/r${index}`,
    ),
    editsIn: ([{ summary }]) => summary.match(/\/r\d+\/p/g).length + Number(/(\d+) more/.exec(summary)?.[1] ?? 0),
  },
  Routes: {
    question: ["--url", "http://h0.example.com/"],
    verdict: "external",
    shared: [],
    editsIn: affected,
    policy(index, widened) {
      const spec = { host: `h${index}.example.com`, to: { kind: "Service", name: `r${index}` } };
      return [...behind(`r${index}`), make.route(`r${index}`, spec, widened ? undefined : "kuadrant-authorization")];
    },
  },
};

/** The first `widened` of the policies are edited. */
export function objectsOf({ shared, policy }: Layout, size: number, widened: number): object[] {
  return [...shared, ...Array.from({ length: size }, (_, index) => policy(index, index < widened)).flat()];
}
