/** Three functions generate AuthorizationPolicies. In one namespace, each must keep to its own. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { authPolicy } from "../functions/auth-policy/function.ts";
import { route } from "../functions/route/function.ts";
import { trafficTarget } from "../functions/traffic-target/function.ts";
import { fallbackName } from "../shared/cluster/generated-names.ts";
import { AuthorizationPolicy } from "../shared/desired/authorization-policy.ts";
import { Harness, readObjects } from "./support/harness.ts";
import { liveSuite } from "./support/live.ts";

const INPUT = readObjects(join(import.meta.dir, "fixtures/together/books.yaml"));
const input = (kind, name) => INPUT.find((object) => object.kind === kind && object.metadata.name === name);

/** Each function, the input that it works from, and the policy that it generates. */
const PARTS = [
  { factory: trafficTarget, source: input("TrafficTarget", "catalog"), policy: "smi-catalog" },
  { factory: authPolicy, source: input("AuthPolicy", "members"), policy: "guard-edge" },
  { factory: route, source: input("Route", "catalog"), policy: "catalog" },
];

async function versionsIn(mesh) {
  const policies = await mesh.list(AuthorizationPolicy, "books");
  return Object.fromEntries(policies.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
}

function claims(clusterFor) {
  /** One process for each function, as deployed, and every event goes to all of them. */
  async function deploy() {
    const user = new Harness(
      PARTS.map(({ factory }) => factory),
      { cluster: clusterFor() },
    );
    const meshes = PARTS.map(({ factory }) => new Harness([factory], { cluster: user.cluster }));
    const settle = async () => {
      for (let round = 0; [user, ...meshes].some(({ pending }) => pending.length > 0); round++) {
        expect(round).toBeLessThan(20);
        for (const event of [user, ...meshes].flatMap(({ pending }) => pending.splice(0))) {
          const statuses = await Promise.all(meshes.map((mesh) => mesh.send(event)));
          const errors = meshes.flatMap(({ logs }) => logs.filter(({ level }) => level === "error"));
          expect(statuses, JSON.stringify(errors)).toEqual([204, 204, 204]);
        }
      }
      for (const mesh of meshes) await mesh.expectQuiet();
    };
    await user.apply(...INPUT);
    await settle();
    return { user, meshes, settle };
  }

  test("no object is written by two functions, and a user's own policy by none", async () => {
    const { user, meshes } = await deploy();
    expect(Object.keys(await versionsIn(user)).sort()).toEqual(
      ["by-hand", "smi.closed-catalog", "guard-edge-deny", ...PARTS.map(({ policy }) => policy)].sort(),
    );

    const written = meshes.map(({ writes }) => new Set(writes.map(({ kind, name }) => `${kind.kind} ${name}`)));
    const all = written.flatMap((objects) => [...objects]);
    expect(all).toEqual([...new Set(all)]);
    expect(all).not.toContain("AuthorizationPolicy by-hand");
    for (const [index, { policy }] of PARTS.entries())
      expect(written[index]).toContain(`AuthorizationPolicy ${policy}`);
  });

  test("deleting one function's input removes its policy, and leaves the others' untouched", async () => {
    const { user, settle } = await deploy();
    // While its account exists, the policy that keeps it closed stays too.
    await user.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "books", name: "catalog" } });
    for (const { source, policy } of PARTS) {
      const { [policy]: removed, ...others } = await versionsIn(user);
      expect(removed).toBeDefined();
      if (policy === "guard-edge") delete others["guard-edge-deny"];
      await user.delete(source);
      await settle();
      expect(await versionsIn(user)).toEqual(others);
    }
  });

  test("a Route named like another function's policy takes its fallback name", async () => {
    const { user, settle } = await deploy();
    const before = await versionsIn(user);
    const names = ["guard-edge", "smi-catalog"];
    const model = input("Route", "catalog");
    const namesakes = names.map((name) => ({ ...model, metadata: { ...model.metadata, name } }));

    await user.apply(...namesakes);
    await settle();
    const added = Object.fromEntries(names.map((name) => [fallbackName(name), expect.any(String)]));
    expect(await versionsIn(user)).toEqual({ ...before, ...added });

    await user.delete(...namesakes);
    await settle();
    expect(await versionsIn(user)).toEqual(before);
  });
}

claims(() => undefined);

const crds = ["istio", "smi", "gateway-api", "kuadrant", "authorino", "openshift", "kuadrant-apim", "limitador"];
liveSuite("on a real API server", { crds, only: "project" }, (live) => claims(() => live.cluster));
