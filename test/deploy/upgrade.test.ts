/** A cluster that was installed from version 0.1.0, with that version's own manifests and server. */
import { describe, expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { examine } from "../../cli/operate/doctor/doctor.ts";
import { locateFunctions } from "../../cli/operate/installation.ts";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { ClusterOverridePolicy, ClusterValidatePolicy } from "../../functions/override-policy/policy/kinds.ts";
import { Namespace, Secret } from "../../shared/cluster/core-kinds.ts";
import { add, condition, cop, current, cvp, namespace, OPT_IN, pod } from "../override-policy/support.ts";
import { Child, eventually, folderWith, ROOT, servers } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { createAuthority } from "../support/tls.ts";
import { asList, build, NAMESPACE } from "./support.ts";
import { dryRun, underLoad, WebhookRig } from "./webhook-rig.ts";

const RELEASE = "f9a5372";
const hasHistory = spawnSync("git", ["cat-file", "-e", RELEASE], { cwd: ROOT }).status === 0;

function checkOutRelease(): string {
  const folder = folderWith();
  const archive = spawnSync("git", ["archive", RELEASE, "cli", "functions", "shared", "knative", "package.json"], {
    cwd: ROOT,
    maxBuffer: 2 ** 26,
  });
  spawnSync("tar", ["-x"], { cwd: folder, input: archive.stdout });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

describe.skipIf(!hasHistory)("with the repository's history", () => {
  liveSuite("an upgrade from 0.1.0", { crds: ["knative", "kinitiras"], only: "project" }, (live) => {
    const rig = new WebhookRig(live, servers(), "override-policy");
    const createPod = (spec, labels) => dryRun(live, "/api/v1/namespaces/shop/pods", pod(spec, { labels }));
    // The rig has changed the Service, which an apply would change back.
    const withoutService = (objects) =>
      objects.filter(({ apiVersion, kind }) => `${apiVersion} ${kind}` !== "v1 Service");
    const apply = (objects) => live.kubectl(["apply", "-f", "-"], asList(objects));

    async function doctorSays() {
      const functions = await locateFunctions([overridePolicy], { cluster: live.cluster, env: {} });
      const [, { faults }] = await examine(functions, { cluster: live.cluster, namespace: NAMESPACE, now: Date.now() });
      return faults.filter(({ check }) => ["scope", "registration", "coverage"].includes(check));
    }

    async function expectPoliciesInForce() {
      expect((await createPod({}, OPT_IN)).spec.containers[0].args).toEqual(["--safe"]);
      await expect(createPod({ hostNetwork: true }, OPT_IN)).rejects.toThrow("no host network");
    }

    test("refuses no write and admits none unjudged, and the old configurations stay harmless", async () => {
      const release = checkOutRelease();
      const [released, manual] = await Promise.all(
        ["functions", "webhooks"].map((step) => build(join(release, "knative", step, "override-policy"))),
      );
      await apply(released);
      await rig.routeService();
      const authority = createAuthority();
      const { cert, key } = authority.issue(`override-policy-webhook.${NAMESPACE}.svc`);
      const files = { "tls.crt": cert, "tls.key": key };
      const metadata = { namespace: NAMESPACE, name: "override-policy-webhook-tls" };
      await live.cluster.create(Secret, { apiVersion: "v1", kind: "Secret", metadata, stringData: files });
      await live.cluster.create(Namespace, namespace("shop"));
      const pods = { apiVersion: "v1", kind: "Pod" };
      const rule = condition({ cond: "Exist", dataRef: current("spec.hostNetwork"), message: "no host network" });
      await live.cluster.create(
        ClusterOverridePolicy,
        cop("safe", [add("/spec/containers/0/args/-", "--safe")], [pods]),
      );
      await live.cluster.create(ClusterValidatePolicy, cvp("wide", [rule], [pods]));
      await live.cluster.create(
        ClusterValidatePolicy,
        cvp("kept", [rule], [{ ...pods, labelSelector: { matchLabels: OPT_IN } }]),
      );

      const old = await rig.addReplica(released, async (args, options) => {
        const mounted = args.map((arg) => arg.replace("/etc/meshwright/tls", folderWith(files)));
        const child = new Child(
          [process.execPath, join(release, "cli/main.ts"), ...mounted, "--host=127.0.0.1", "--port=0"],
          options,
        );
        return Object.assign(child, { url: (await child.says(/"url":"([^"]+)"/))[1] });
      });
      await using _ = { [Symbol.asyncDispose]: () => old.stop("SIGKILL") };
      for (const { clientConfig } of manual.flatMap(({ webhooks }) => webhooks)) {
        clientConfig.service.port = rig.port;
        clientConfig.caBundle = btoa(authority.ca);
      }
      await apply(manual);
      await eventually(expectPoliciesInForce);
      await createPod({ hostNetwork: true }, {});
      expect((await doctorSays()).filter(({ check }) => check === "scope")).toMatchObject([
        {
          reason: "ValidationWidens",
          problem: expect.stringContaining("wide will also judge CREATE, UPDATE, DELETE of v1 Pod"),
        },
      ]);

      const stop = underLoad(expectPoliciesInForce);
      const installed = await build("functions/override-policy");
      await apply(withoutService(installed));
      await rig.startRegistrar(installed);
      await rig.addReplica(installed);
      await Bun.sleep(1000);
      expect(await rig.entries("validate")).toEqual([]);

      // The old server drops its connections as it ends, so it is left running until the API server has moved on.
      await rig.removeReplica(old, "SIGCONT");
      expect((await rig.settle()).current).toMatchObject({ cert, secret: expect.stringMatching(/^\w{48}$/) });
      await old.stop();
      await expect(createPod({ hostNetwork: true }, {})).rejects.toThrow("no host network");

      await rig.stopRegistrar();
      expect(await live.kubectl(["diff", "-f", "-"], asList(manual))).toBe("");
      await apply(manual);
      await live.kubectl(["apply", "--server-side", "--force-conflicts", "-f", "-"], asList(manual));
      await Bun.sleep(500);
      const { failures, writes } = await stop();
      expect(failures).toEqual([]);
      expect(writes).toBeGreaterThan(30);
      expect(await doctorSays()).toEqual([]);
    });
  });
});
