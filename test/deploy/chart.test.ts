/** The chart as Helm renders it, against the declarations and the kustomize tree. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { FUNCTION_NAMES } from "../../cli/functions.ts";
import { describeWithTools, PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { Child, folderWith } from "../support/cli.ts";
import { CHART_COMPONENTS, CHART_DEFAULT } from "./chart.ts";
import { installWith } from "./declarations.ts";
import { build, buildWith, comparable, containerOf, ofKind, TREE, workload, workloadsOf } from "./support.ts";

async function helm(command: string, values = {}, ...flags: string[]) {
  const file = join(
    folderWith({ values: JSON.stringify({ image: { repository: "meshwright" }, ...values }) }),
    "values",
  );
  const child = new Child(["helm", command, join(TREE, "chart"), `--values=${file}`, ...flags], {
    env: { PATH: PATH_WITH_TOOLS },
  });
  if ((await child.exited) !== 0) throw new Error(child.stderr + child.stdout);
  return child.stdout;
}

const isHook = ({ metadata }) => metadata.annotations?.["helm.sh/hook"];
const render = async (values?, ...flags: string[]) =>
  Bun.YAML.parse(await helm("template", values, ...flags)).filter(Boolean);
const choosing = (names: string[]) => ({
  components: { [CHART_DEFAULT]: false, ...Object.fromEntries(names.map((name) => [name, true])) },
});

/** Without what only Helm has a use for. */
async function renderInstall(values?, ...flags: string[]) {
  const objects = (await render(values, ...flags)).filter((object) => !isHook(object));
  for (const namespace of ofKind(objects, "Namespace")) delete namespace.metadata.annotations;
  return objects;
}

/** The flags with which Argo CD tells Helm what a cluster serves. */
function serving(...kinds: string[]) {
  const all = ["serving.knative.dev/v1/Service", "v1/Pod", "v1/Namespace", "v1/Service", "v1/ServiceAccount", ...kinds];
  return [...all, ...all.map((kind) => kind.replace(/\/\w+$/, ""))].map((api) => `--api-versions=${api}`);
}

function listWatched(objects): string[] {
  const configs = workloadsOf(objects).flatMap((object) =>
    containerOf(object).env.filter(({ name }) => name === "K_SOURCE_CONFIG"),
  );
  return [
    ...ofKind(objects, "ApiServerSource").flatMap(({ spec }) =>
      spec.resources.map(({ apiVersion, kind }) => `${apiVersion}/${kind}`),
    ),
    ...configs.flatMap(({ value }) =>
      JSON.parse(value).resources.map(({ gvr }) => `${gvr.Group}/${gvr.Version}/${gvr.Resource}`),
    ),
  ];
}

describeWithTools("the chart", () => {
  test("passes Helm's own checks", async () => {
    expect(await helm("lint", choosing(["monitoring"]), "--strict")).toContain("0 chart(s) failed");
  });

  const kustomized = Object.keys(CHART_COMPONENTS).filter((name) => name !== "direct-adapters");
  const many = [
    "smi-v1alpha1",
    "service-role",
    "rate-limits",
    "admit-existing",
    "cert-manager",
    "no-crds",
    "scale-to-zero",
    "broker",
  ];
  test.each([[], ...kustomized.map((name) => [name]), many].map((names) => [names]))(
    "with %j equals the kustomize tree",
    async (names) => {
      const [rendered, built] = await Promise.all([renderInstall(choosing(names)), buildWith("", names)]);
      expect(comparable(rendered)).toEqual(comparable(built));
    },
  );

  test("with direct adapters equals that overlay, and has no ApiServerSource", async () => {
    const names = ["smi-v1alpha1", "rate-limits", "verified-senders"];
    const folders = names.map((name) => `../overlays/direct-adapters/components/${name}`);
    const rendered = await renderInstall(choosing(["direct-adapters", ...names]));
    expect(comparable(rendered)).toEqual(comparable(await buildWith("overlays/direct-adapters", folders)));
    expect(ofKind(rendered, "ApiServerSource")).toEqual([]);
    expect(listWatched(rendered)).toHaveLength(listWatched(await renderInstall(choosing(names))).length);
  });

  test("gives what the declarations do for another namespace, image and settings, with components that interact", async () => {
    const names = [
      "service-role-only",
      "admit-existing",
      "cert-manager",
      "knative-webhooks",
      "verified-senders",
      "no-opt-in",
      "direct-adapters",
    ];
    const settings = {
      MESHWRIGHT_ISTIO_ROOT_NAMESPACE: "istio",
      MESHWRIGHT_ADMIT_EXCLUDE: "cilium",
      MESHWRIGHT_LIMITADOR: "limits/main",
      MESHWRIGHT_REFERENCE_KINDS: "v1/Endpoints,example.com/v1/Policy,example.com/v1/Gateway,example.com/v1/Box",
      MESHWRIGHT_MAX_REVIEW_BYTES: "33554432",
      GREETING: 'say "$(HOME)": {{ x }}\n',
    };
    const values = {
      ...choosing(names),
      namespace: "policies",
      image: { repository: "registry.example:5000/mw", tag: "2" },
      adapterImage: "mirror.example/adapter:1",
      settings: { ...settings, MESHWRIGHT_MAX_REVIEW_BYTES: 33554432 },
    };
    const options = {
      image: "registry.example:5000/mw:2",
      adapterImage: values.adapterImage,
      settings: { ...settings, MESHWRIGHT_NAMESPACE: "policies" },
    };
    const declared = installWith([options, ...names.map((name) => CHART_COMPONENTS[name])]).objects;
    const rendered = await renderInstall(values);
    expect(comparable(rendered)).toEqual(comparable(declared));
    expect(containerOf(workload(rendered, "route")).image).toBe(options.image);
  });

  test.each(FUNCTION_NAMES)("installs %s alone", async (name) => {
    const functions = Object.fromEntries(FUNCTION_NAMES.map((other) => [other, other === name]));
    expect(comparable(await renderInstall({ functions, ...choosing([]) }))).toEqual(
      comparable(await build(`functions/${name}`)),
    );
  });

  test("ships no CRD and no content for a registrar to fight over, and keeps the namespace", async () => {
    const objects = await render({}, "--include-crds");
    expect(ofKind(objects, "CustomResourceDefinition")).toEqual([]);
    const filledLater = objects.filter(({ kind }) => /WebhookConfiguration|Secret|ConfigMap/.test(kind));
    expect(filledLater).not.toEqual([]);
    for (const object of filledLater) expect(Object.keys(object)).toEqual(["apiVersion", "kind", "metadata"]);
    expect(ofKind(objects, "Namespace")[0].metadata.annotations).toEqual({ "helm.sh/resource-policy": "keep" });
    expect(ofKind(await render({}, "--namespace=meshwright"), "Namespace")).toEqual([]);
  });

  test("lets the Job that cleans up change a Route with an external certificate, and takes its resources", async () => {
    const objects = await render({ resources: { "route-cleanup": { limits: { memory: "3Gi" } } } });
    const [role, job] = ["ClusterRole", "Job"].map((kind) =>
      ofKind(objects, kind).find(({ metadata }) => metadata.name.endsWith("route-cleanup")),
    );
    const rule = { apiGroups: ["route.openshift.io"], resources: ["routes/custom-host"], verbs: ["create"] };
    expect(role.rules).toContainEqual(rule);
    expect(containerOf(job).resources.limits).toEqual({ memory: "3Gi" });
  });

  test("takes pull Secrets and resources", async () => {
    const imagePullSecrets = [{ name: "registry" }];
    const objects = await render({ imagePullSecrets, resources: { route: { limits: { memory: "3Gi" } } } });
    for (const account of ofKind(objects, "ServiceAccount")) expect(account).toMatchObject({ imagePullSecrets });
    expect(containerOf(workload(objects, "route")).resources).toEqual({
      requests: { cpu: "50m", memory: "160Mi" },
      limits: { memory: "3Gi" },
    });
  });

  test("on a cluster, watches what that serves and starts no source that would exit", async () => {
    const smi = ["access.smi-spec.io/v1alpha1/TrafficTarget", "specs.smi-spec.io/v1alpha1/HTTPRouteGroup"];
    const objects = await renderInstall({}, ...serving(...smi, "security.istio.io/v1/AuthorizationPolicy"));
    const watched = listWatched(objects);
    expect(watched).toEqual(expect.arrayContaining([...smi, "policy.kcloudlabs.io/v1alpha1/OverridePolicy"]));
    expect(watched.join()).not.toMatch(/gateway|openshift|authpolic|apim|tcproute/i);
    expect(ofKind(objects, "PingSource")).toHaveLength(FUNCTION_NAMES.length);

    const limits = ["route.openshift.io/v1/Route", "limitador.kuadrant.io/v1alpha1/Limitador"];
    expect(listWatched(await renderInstall({}, ...serving(...limits)))).toEqual(
      expect.arrayContaining([limits[1], "apim.kuadrant.io/v1alpha1/RateLimitPolicy"]),
    );
    expect(listWatched(await renderInstall(choosing(["no-crds"]), ...serving()))).toEqual([]);
  });

  test("does not wait for a CRD of ours where an older one has its name", async () => {
    const watchedWith = async (...kinds) => listWatched(await renderInstall({}, ...serving(...kinds)));
    expect(await watchedWith()).toContain("kuadrant.io/v1/RateLimitPolicy");
    expect(await watchedWith("kuadrant.io/v1beta2/RateLimitPolicy")).not.toContain("kuadrant.io/v1/RateLimitPolicy");
  });

  test("gives a new cluster AuthPolicy v1, and keeps to v1beta2 where that is served", async () => {
    expect(comparable(await renderInstall())).toEqual(comparable(await buildWith("", [CHART_DEFAULT])));
    const mesh = [
      "gateway.networking.k8s.io/v1/HTTPRoute",
      "security.istio.io/v1/AuthorizationPolicy",
      "networking.istio.io/v1alpha3/EnvoyFilter",
      "authorino.kuadrant.io/v1beta3/AuthConfig",
    ];
    const watchedWith = async (...kinds) => listWatched(await renderInstall({}, ...serving(...mesh, ...kinds)));
    expect(await watchedWith()).toContain("kuadrant.io/v1/AuthPolicy");
    expect(await watchedWith("kuadrant.io/v1beta2/AuthPolicy")).toContain("kuadrant.io/v1beta2/AuthPolicy");
  });

  test.each([
    [{ image: {} }, "Set image.repository"],
    [{ function: {} }, "function"],
    [{ functions: { routes: true } }, "routes"],
    [{ resources: { rout: {} } }, "rout"],
    [{ namespace: "kube-system" }, "not kube-system"],
    [{ settings: { MESHWRIGHT_VERIFY_SENDERS: true } }, "such as verified-senders"],
    [{ settings: { MESHWRIGHT_REVIEWS: true } }, "cannot change MESHWRIGHT_REVIEWS"],
    [{ settings: { MESHWRIGHT_REFERENCE_KINDS: "v1/Secret" } }, "never read Secrets"],
    [{ settings: { MESHWRIGHT_REFERENCE_KINDS: "*/v1/Thing" } }, "is not like"],
    [choosing(["service-role", "service-role-only"]), "both decide MESHWRIGHT_SMI_OUTPUT"],
    [choosing(["smi-v1alpha1", "smi-v1alpha4"]), "both decide access.smi-spec.io"],
    [choosing(["broker", "direct-adapters"]), "Choose one"],
  ])("refuses %j", (values, problem) => expect(helm("template", values)).rejects.toThrow(problem));
});
