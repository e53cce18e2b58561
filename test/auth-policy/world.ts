import { authPolicy } from "../../functions/auth-policy/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { Gateway, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { Harness } from "../support/harness.ts";
import { isWrite } from "../support/intercept.ts";
import { dataPlane, type Request } from "./data-plane.ts";
import { authorinoStatus, GENERATED, gateway, gatewayClass, nameOf } from "./objects.ts";

/** The function on a cluster, with the questions that these tests ask of it. */
export class World extends Harness {
  constructor(options = {}) {
    super([authPolicy], options);
  }

  generated() {
    return this.#listAll(GENERATED);
  }

  /** All that the data plane goes by. */
  objects() {
    return this.#listAll([...GENERATED, Gateway, HTTPRoute]);
  }

  async #listAll(kinds) {
    return (await Promise.all(kinds.map((kind) => ifServed(this.list(kind))))).flatMap((found) => found ?? []);
  }

  /** The names of the generated objects, each once, and without the hash that ends a route's. */
  async names() {
    const names = (await this.generated()).map(({ metadata }) => metadata.name.replace(/-[0-9a-f]{8}$/, ""));
    return [...new Set(names)].sort();
  }

  /** A route's EnvoyFilter. */
  async filter({ kind, metadata: { namespace, name } }) {
    const isOfRoute = ({ metadata }) =>
      metadata.annotations?.["meshwright.io/route"] === `${kind} ${namespace}/${name}`;
    return (await this.list(EnvoyFilter)).find(isOfRoute);
  }

  outcomes(...requests) {
    return Promise.all(requests.map((request) => this.outcome(request)));
  }

  /** Makes the function's writes one at a time while `change` runs, and returns the cluster after each of them. */
  async recordStates(change: () => Promise<unknown>) {
    const states = [];
    let queue = Promise.resolve();
    const usual = this.interceptor;
    this.interceptor = (call, proceed) => {
      if (!isWrite(call) || !GENERATED.includes(call.kind)) return usual(call, proceed);
      const result = queue.then(() => usual(call, proceed));
      const record = async () =>
        states.push({ write: `${call.verb} ${call.kind.kind} ${call.name}`, objects: await this.objects() });
      queue = result.then(record, () => {});
      return result;
    };
    await change();
    await queue;
    this.interceptor = usual;
    return states;
  }

  async outcome(request: Request | string) {
    const [, host, path] = typeof request === "string" ? /^([^/]*)(.*)$/.exec(request) : [];
    return dataPlane(await this.objects()).outcome(host ? { host, path } : request);
  }

  istio(key: string) {
    return this.cluster.get(AuthorizationPolicy, nameOf(key));
  }

  config({ metadata: { namespace, name } }) {
    return this.cluster.get(AuthConfig, { namespace, name: `ap-${namespace}-${name}` });
  }

  /** By type, as `status reason: message`. */
  async conditions(policy) {
    const { conditions } = (await this.get(policy)).status;
    return Object.fromEntries(conditions.map((each) => [each.type, `${each.status} ${each.reason}: ${each.message}`]));
  }

  /** Applies objects a second apart, so that the first is the oldest, and settles. */
  async add(...objects) {
    for (const object of objects) {
      await this.apply(object);
      await this.app.runtime.clock.advance?.(1000);
    }
    await this.settle();
  }

  async remove(...objects) {
    await this.delete(...objects);
    await this.settle();
  }

  /** Plays Authorino's status controller. */
  async report(policy, status = "True", reason = "Reconciled") {
    const config = await this.config(policy);
    await this.patch(config, { status: authorinoStatus(config, status, reason) }, "status");
    await this.settle();
  }

  refuse(matches: (object) => boolean) {
    this.interceptor = (call, proceed) =>
      isWrite(call) && call.args[0]?.spec && matches(call.args[0])
        ? Promise.reject(new ApiError(422, "Invalid", "no, thank you"))
        : proceed();
  }
}

/** A cluster with Istio's class and the Gateway `books/edge`, which the objects may replace. */
export async function worldWith(...objects) {
  const world = new World();
  await world.add(gatewayClass(), gateway(), ...objects);
  return world;
}
