import { expect, test } from "bun:test";
import { listPages, MAX_PAGE_LENGTH } from "../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { ConfigMap, defineReconciler, ensure, typeMeta } from "../../shared/index.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";

const MARK = "test.example/size";

/** Writes a policy of as many bytes as a ConfigMap asks for, or one without rules if that is refused. */
const sized = defineReconciler({
  name: "sized",
  scope: "namespace",
  watches: [{ kind: ConfigMap }],
  owns: [{ kind: AuthorizationPolicy, sourceOf: ({ metadata }) => metadata.labels?.[MARK] }],
  observe: (reader, { scope }) => reader.get(ConfigMap, { ...scope, name: "size" }),
  plan({ metadata: { namespace }, data }, { refusalOf }) {
    const policy = { ...typeMeta(AuthorizationPolicy), metadata: { namespace, name: "sized", labels: { [MARK]: "" } } };
    const wanted = ensure({
      ...policy,
      spec: { rules: [{ to: [{ operation: { paths: ["x".repeat(data.bytes)] } }] }] },
    });
    const refusal = refusalOf(wanted);
    return { writes: [refusal ? ensure({ ...policy, spec: { refusedWith: refusal.status } }) : wanted] };
  },
});

liveSuite("the engine on a real API server", { crds: ["istio"], only: "project" }, (live) => {
  test("a list of large objects is read in pages that fit, and none is lost", async () => {
    const mesh = new Harness([], { cluster: live.cluster });
    const data = { text: "x".repeat(1_000_000) };
    const names = Array.from({ length: 36 }, (_, index) => `large-${index + 10}`);
    await mesh.apply(
      ...names.map((name) => ({ ...typeMeta(ConfigMap), metadata: { namespace: "large", name }, data })),
    );

    const pages = await Array.fromAsync(listPages(live.cluster, ConfigMap, { namespace: "large" }));
    expect(pages.flatMap(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual(names);
    expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(MAX_PAGE_LENGTH);
  });

  test.each([1_800_000, 2_500_000, 3_500_000])("an update of %d bytes counts as refused", async (bytes) => {
    const mesh = new Harness([() => ({ name: "sized", reconcilers: [sized] })], { cluster: live.cluster });
    for (const size of [1, bytes]) {
      await mesh.apply({
        ...typeMeta(ConfigMap),
        metadata: { namespace: "shop", name: "size" },
        data: { bytes: `${size}` },
      });
      await mesh.settle();
    }
    expect((await mesh.list(AuthorizationPolicy))[0].spec).toEqual({ refusedWith: 413 });
  });
});
