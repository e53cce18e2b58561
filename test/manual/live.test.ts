/** The manual's commands that need a cluster, each as it is written, on a real API server that runs no pod. */

import { beforeAll, expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { authorinoStatus } from "../auth-policy/objects.ts";
import { holds, ISTIO_CLASS, World } from "../kuadrant/objects.ts";
import { MESH_CRDS } from "../operate/support.ts";
import { describeWithTools } from "../support/build-tools.ts";
import { folderWith, ROOT } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { createAuthority } from "../support/tls.ts";
import { isServer, listCommands, readPage, shell } from "./commands.ts";

const { ca, issue } = createAuthority();
const { cert, key } = issue();
const [, withImage] = /# with-image\/kustomization.yaml\n(.*?)```/s.exec(readPage("docs/install.md"));
const cwd = folderWith({
  "tsconfig.json": JSON.stringify({ compilerOptions: { paths: { meshwright: [join(ROOT, "shared/index.ts")] } } }),
  "ca.crt": ca,
  "tls.crt": cert,
  "tls.key": key,
  "with-image/kustomization.yaml": withImage,
});
cpSync(join(ROOT, "knative"), join(cwd, "knative"), { recursive: true });
cpSync(join(ROOT, "docs/examples"), join(cwd, "docs/examples"), { recursive: true });

const crds = [...MESH_CRDS.filter((set) => set !== "kuadrant"), "kuadrant-v1", "knative"];

function withIstioStatus(object) {
  const accepted = (parentRef) => ({
    parentRef,
    controllerName: ISTIO_CLASS.spec.controllerName,
    conditions: [holds("Accepted")],
  });
  if (object.kind === "HTTPRoute") return { ...object, status: { parents: object.spec.parentRefs.map(accepted) } };
  return object.kind === "Gateway" ? { ...object, status: { conditions: [holds("Programmed")] } } : object;
}

describeWithTools("with Helm", () =>
  liveSuite("the manual", { crds, only: "project" }, (live) => {
    const run = (script: string) => shell(script, cwd, { KUBECONFIG: live.kubeconfig, IMAGE: "registry.example/mw" });
    async function succeed(script: string): Promise<string> {
      const child = run(script);
      expect(await child.exited, child.stderr).toBe(0);
      return child.stdout;
    }

    /** As Knative's controllers would. */
    const markReady = () =>
      succeed(`kubectl -n meshwright get ksvc,apiserversource,pingsource -o name |
        xargs kubectl -n meshwright patch --subresource status --type merge -p '{"status":{"conditions":[{"type":"Ready","status":"True"}]}}'`);

    beforeAll(async () => {
      await succeed("kubectl create namespace prometheus; kubectl create namespace shop");
    });

    /** What has to be there first, and what the command then prints. */
    const STEPS: [pattern: RegExp, step: { before?(): Promise<unknown>; prints: RegExp; exitCode?: number }][] = [
      [/^helm install/, { prints: /STATUS: deployed/ }],
      [/wait --for=condition=Ready/, { before: markReady, prints: /pingsource.* condition met/ }],
      [/wait authpolicy/, { before: enforceExample, prints: /members condition met/ }],
      // No pod runs here.
      [/^meshwright doctor/, { prints: /NotReady/, exitCode: 1 }],
      [/sync --adopt --dry-run/, { before: addTargets, prints: /AuthorizationPolicy shop/ }],
      [/dev --module/, { before: compileModules, prints: /Listening on/ }],
      [/create secret tls/, { prints: /created/ }],
      [/annotate .*ca-bundle/s, { prints: /mutating.* annotated\nvalidating.* annotated/ }],
      [/manifests --module/, { before: compileModules, prints: /service.serving.knative.dev\/team created/ }],
      [/apply -k with-image/, { prints: /service.serving.knative.dev\/route configured/ }],
      [/get events/, { before: addUnknownDestinations, prints: /Warning/ }],
      [/label namespace/, { prints: /labeled/ }],
      [/xargs kubectl patch/, { prints: /meshwright-override-policy-webhook patched/ }],
      [/annotate .*disabled-/s, { prints: /meshwright-override-policy-webhook annotated/ }],
      [/delete authorizationpolicy/, { before: closeAccount, prints: /smi.closed-cart.* deleted/ }],
      [/^meshwright uninstall/, { prints: /Delete the webhook configurations/ }],
    ];

    async function enforceExample() {
      await succeed("for name in books infra kuadrant-system; do kubectl create namespace $name; done");
      const objects = Bun.YAML.parse(
        await succeed("for file in docs/examples/kuadrant/*; do cat $file; echo ---; done"),
      );
      const world = new World({ cluster: live.cluster });
      await world.apply(ISTIO_CLASS, ...objects.filter(Boolean).map(withIstioStatus));
      await world.ping();
      for (const config of await world.list(AuthConfig))
        await world.patch(config, { status: authorinoStatus(config) }, "status");
      await world.ping();
    }

    function compileModules() {
      const entrypoints = ["webhook/team.mts", "reconciler/quota.mts"].map((path) => join(ROOT, "docs/examples", path));
      return Bun.build({ entrypoints, target: "bun", outdir: cwd, naming: "[name].mjs", external: ["meshwright"] });
    }

    function addTargets() {
      return succeed("kubectl apply -f docs/examples/traffic-target/shop.yaml");
    }

    function closeAccount() {
      return succeed(`kubectl label namespace shop access.smi-spec.io/default-deny-
        meshwright sync traffic-target`);
    }

    function addUnknownDestinations() {
      return succeed(`sed 's/namespace: shop/namespace: prometheus/' docs/examples/traffic-target/shop.yaml | kubectl apply -f -
        meshwright sync traffic-target`);
    }

    test.each(listCommands("cluster"))("%s", async (command) => {
      const [, { before, prints, exitCode = 0 }] = STEPS.find(([pattern]) => pattern.test(command));
      await before?.();
      const child = run(command.replace("PROMETHEUS_NAMESPACE", "prometheus").replace(/^npx /, ""));
      if (isServer(command)) {
        await child.says(prints);
        child.signal("SIGTERM");
      }
      expect(await child.exited, child.stderr + child.stdout).toBe(exitCode);
      expect(child.stdout + child.stderr).toMatch(prints);
    });
  }),
);
