import { authPolicy } from "../../functions/auth-policy/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { Gateway, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { ManualClock } from "../support/clock.ts";
import { Harness } from "../support/harness.ts";
import { isWrite } from "../support/intercept.ts";
import { dataPlane, type Request } from "./data-plane.ts";
import { GENERATED, gateway, gatewayClass, nameOf } from "./objects.ts";

/** The function on a cluster, with the questions that these tests ask of it. */
export class World extends Harness {
  constructor(options = {}) {
    super([authPolicy], options);
  }

  static withoutEnvoyFilters() {
    const clock = new ManualClock();
    return new World({ clock, cluster: new MemoryCluster({ clock, unserved: [EnvoyFilter] }) });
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

  async names() {
    return (await this.generated()).map(({ metadata }) => metadata.name).sort();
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
  async report(policy, status: string, reason: string, hostsReady = []) {
    const counts = { numIdentitySources: 1, numMetadataSources: 0, numAuthorizationPolicies: 0, numResponseItems: 0 };
    const summary = {
      ...counts,
      ready: status === "True",
      hostsReady,
      numHostsReady: "",
      festivalWristbandEnabled: false,
    };
    await this.patch(
      await this.config(policy),
      { status: { conditions: [{ type: "Ready", status, reason }], summary } },
      "status",
    );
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
export function worldWith(...objects) {
  return furnished(new World(), objects);
}

/** The same, where no hostname can be shared. */
export function plainWorldWith(...objects) {
  return furnished(World.withoutEnvoyFilters(), objects);
}

async function furnished(world: World, objects) {
  await world.add(gatewayClass(), gateway(), ...objects);
  return world;
}
