/** The function on one namespace, and short ways to write its inputs. */
import { expect } from "bun:test";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { Pod } from "../../shared/cluster/core-kinds.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import type { RuntimeOptions } from "../../shared/cluster/runtime.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { Harness } from "../support/harness.ts";
import { type Call, isWrite } from "../support/intercept.ts";
import { allows, type Request } from "./istio.ts";

// Spelt out, since clusters hold them: a change in the product must fail here.
export const LABEL = "access.smi-spec.io/service-account";
export const MARK = "access.smi-spec.io/traffic-target";
export const CLOSED = "access.smi-spec.io/closed-account";
export const DEFAULT_DENY = "access.smi-spec.io/default-deny";

export const account = (name: string, namespace?: string) => ({ kind: "ServiceAccount", name, namespace });
export const httpRule = (matches?: string[], name = "routes") => ({ kind: "HTTPRouteGroup", name, matches });
export const tcpRule = (name = "ports") => ({ kind: "TCPRoute", name });

export const READ = { name: "read", pathRegex: "/items$", methods: ["GET"] };
export const WRITE = { name: "write", pathRegex: "/items$", methods: ["POST"] };

/** Unless told otherwise, the target `api` lets the account `web` call the account `api` on all of `routes`. */
export class Shop extends Harness {
  readonly namespace: string;

  constructor({ namespace = "shop", ...options }: RuntimeOptions & { namespace?: string } = {}) {
    super([trafficTarget], options);
    this.namespace = namespace;
  }

  object(apiVersion: string, kind: string, name: string, fields = {}, metadata = {}) {
    return { apiVersion, kind, metadata: { name, namespace: this.namespace, ...metadata }, ...fields };
  }

  target(name = "api", spec = {}, metadata = {}) {
    const usual = { destination: account(name), sources: [account("web")], rules: [httpRule()] };
    return this.object("access.smi-spec.io/v1alpha3", "TrafficTarget", name, { spec: { ...usual, ...spec } }, metadata);
  }

  group(matches: object[] = [READ, WRITE], name = "routes") {
    return this.object("specs.smi-spec.io/v1alpha4", "HTTPRouteGroup", name, { spec: { matches } });
  }

  tcpRoute(ports: number[], name = "ports") {
    return this.object("specs.smi-spec.io/v1alpha4", "TCPRoute", name, { spec: { matches: { ports } } });
  }

  pod(serviceAccountName: string | undefined = "api", metadata = {}) {
    const spec = { serviceAccountName, containers: [{ name: "app", image: "app" }] };
    return this.object("v1", "Pod", serviceAccountName || "unnamed", { spec }, metadata);
  }

  policy(name = "smi-api", spec?: object, metadata = {}) {
    return this.object("security.istio.io/v1", "AuthorizationPolicy", name, { spec }, metadata);
  }

  defaultDeny(on = true) {
    const labels = on ? { [DEFAULT_DENY]: "true" } : {};
    return { apiVersion: "v1", kind: "Namespace", metadata: { name: this.namespace, labels } };
  }

  /** Applies the objects and delivers their events. */
  async given(...objects): Promise<this> {
    await this.apply(...objects);
    await this.settle();
    return this;
  }

  async without(...objects): Promise<void> {
    await this.delete(...objects);
    await this.settle();
  }

  serviceAccount(name = "api") {
    return this.object("v1", "ServiceAccount", name);
  }

  /** The namespace's policies, apart from those that keep one account closed. */
  async policies() {
    return (await this.list(AuthorizationPolicy, this.namespace)).filter(({ metadata }) => !metadata.labels?.[CLOSED]);
  }

  /** The accounts that have a closing policy of their own. */
  async closedAccounts(): Promise<string[]> {
    return (await this.list(AuthorizationPolicy, this.namespace)).flatMap(
      ({ metadata }) => metadata.labels?.[CLOSED] ?? [],
    );
  }

  async policyNames(): Promise<string[]> {
    return (await this.policies()).map(({ metadata }) => metadata.name);
  }

  async spec(name = "smi-api") {
    return (await this.get(this.policy(name)))?.spec;
  }

  /** The operations of a policy's rules. */
  async operations(name = "smi-api") {
    return ((await this.spec(name)).rules ?? []).map(({ to }) => to?.[0].operation);
  }

  /** Of the Events on targets, apart from the one that every target gets without default deny. */
  async reasons(): Promise<string[]> {
    const findings = await this.findings(this.namespace);
    const onTargets = findings.filter(({ object }) => object.startsWith("TrafficTarget "));
    return onTargets.flatMap(({ reason }) => (reason === "DefaultAllow" ? [] : reason)).sort();
  }

  /** Whether the request reaches the destination's Pods, which must exist and agree. By default, web's `GET /items`. */
  async reaches(request: Partial<Request> & { destination?: string } = {}): Promise<boolean> {
    const { destination = `${this.namespace}/api`, ...rest } = request;
    const usual = { source: `${this.namespace}/web`, port: 80, method: "GET", path: "/items" };
    const [namespace, name] = destination.split("/");
    const policies = await this.list(AuthorizationPolicy, namespace);
    const pods = (await this.list(Pod, namespace)).filter(
      ({ spec }) => (spec.serviceAccountName ?? "default") === name,
    );
    const verdicts = new Set(pods.map(({ metadata }) => allows(policies, metadata.labels, { ...usual, ...rest })));
    expect(verdicts.size, `verdicts among the Pods of ${destination}`).toBe(1);
    return verdicts.has(true);
  }

  /** From now on the API server answers these writes with an error. */
  refuse(isRefused: (call: Call, object) => unknown, status = 422): void {
    this.interceptor = async (call, proceed) => {
      if (isWrite(call) && isRefused(call, call.args[0])) throw new ApiError(status, "Invalid", "not on this cluster");
      return proceed();
    };
  }
}

/** The `spec` of a policy that protects the account and grants nothing. */
export const closedFor = (name: string) => ({ selector: { matchLabels: { [LABEL]: name } }, action: "ALLOW" });
