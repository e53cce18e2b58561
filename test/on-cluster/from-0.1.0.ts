/**
 * Installs version 0.1.0 by the three steps of its manual, with certificates of our own, and upgrades it under load with
 * `kubectl apply -k`. `MESHWRIGHT_TEST_OLD_IMAGE` names an image built from that version.
 */
import { afterAll, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { ADAPTER_IMAGE } from "../../shared/deploy/container.ts";
import { folderWith, ROOT } from "../support/cli.ts";
import { createAuthority } from "../support/tls.ts";
import {
  Additions,
  IMAGE,
  kubectl,
  kubectlOn,
  listRunningPods,
  meshwright,
  NAMESPACE,
  untilReady,
  untilReplaced,
  within,
} from "./context.ts";
import { LOAD_NAMESPACE, prepareLoad, underLoad } from "./load.ts";

const RELEASE = "f9a5372";
const OLD_IMAGE = process.env.MESHWRIGHT_TEST_OLD_IMAGE;
const authority = createAuthority();
const additions = new Additions();
let isClaimed = false;

const withImage = (image: string) =>
  JSON.stringify({
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    images: [
      { name: "meshwright", newName: image },
      { name: "apiserver-receive-adapter", newName: ADAPTER_IMAGE },
    ].map(({ name, newName }) => ({
      name,
      newName: newName.replace(/:[^:]*$/, ""),
      newTag: newName.split(":").at(-1),
    })),
  });

afterAll(async () => {
  if (!isClaimed) return;
  await meshwright("uninstall", "--yes");
  await additions.remove();
});

test("an install of 0.1.0 upgrades with no refused write and no lost edit", async () => {
  if (!OLD_IMAGE) throw new Error(`Set MESHWRIGHT_TEST_OLD_IMAGE to an image of the commit ${RELEASE}.`);
  await additions.claim([NAMESPACE, LOAD_NAMESPACE]);
  isClaimed = true;
  await additions.addCrds("istio", "smi", "gateway-api", "authorino", "openshift");

  const manual = execFileSync("git", ["show", `${RELEASE}:docs/install.md`], { cwd: ROOT, encoding: "utf8" });
  const [ownCa] = /# own-ca\/kustomization.yaml\n[^`]*/.exec(manual);
  const old = folderWith({ "own-ca/kustomization.yaml": ownCa, "own-ca/ca.crt": authority.ca });
  execFileSync("tar", ["-x"], {
    cwd: old,
    input: execFileSync("git", ["archive", RELEASE, "knative"], { cwd: ROOT, maxBuffer: 2 ** 26 }),
  });
  await Bun.write(join(old, "knative/image/kustomization.yaml"), withImage(OLD_IMAGE));
  const secrets = ["traffic-target", "override-policy"].map((name) => {
    const { cert, key } = authority.issue(`${name}-webhook.${NAMESPACE}.svc`);
    const metadata = { namespace: NAMESPACE, name: `${name}-webhook-tls` };
    return {
      apiVersion: "v1",
      kind: "Secret",
      type: "kubernetes.io/tls",
      metadata,
      stringData: { "tls.crt": cert, "tls.key": key },
    };
  });
  await kubectl("apply", "--server-side", "--force-conflicts", "-k", join(old, "knative/crds"));
  await kubectl("apply", "-k", join(old, "knative"));
  await kubectlOn(secrets, "create");
  await untilReady();
  await kubectl("apply", "-k", join(old, "own-ca"));
  await prepareLoad();

  const current = folderWith();
  cpSync(join(ROOT, "knative"), current, { recursive: true });
  await Bun.write(join(current, "image/kustomization.yaml"), withImage(IMAGE));
  const oldPods = await listRunningPods();
  await underLoad(async () => {
    await kubectl("apply", "-k", current);
    await untilReplaced(oldPods);
    await within(120, async () => expect(await meshwright("doctor")).not.toContain("ManualRegistration"));
  });
});
