/** The CRDs of a test run: the project's own or stand-ins, or upstream's where they lie beside the checkout. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import { CustomResourceDefinition } from "../../../shared/cluster/core-kinds.ts";
import { CRD_SETS, type CrdSet, type StandIn, standInCrd } from "./stand-ins.ts";

const PROJECT_CRDS = join(import.meta.dir, "../../../knative/crds");
const UPSTREAM_CRDS = join(import.meta.dir, "../../../../shared/crds");
const ESTABLISH_DEADLINE_MS = 60_000;

export function hasUpstream(set: CrdSet): boolean {
  return existsSync(join(UPSTREAM_CRDS, set));
}

export function crdsOf(set: CrdSet, upstream: boolean) {
  if (!upstream || !hasUpstream(set)) return CRD_SETS[set].map(projectCrd);
  const folder = join(UPSTREAM_CRDS, set);
  const files = readdirSync(folder).filter((file) => file.endsWith(".yaml"));
  return files.flatMap((file) => readYaml(join(folder, file))).map((crd) => withoutConversionWebhook(crd, set));
}

function projectCrd(standIn: StandIn) {
  const shipped = join(
    PROJECT_CRDS,
    standIn.versions[0] === "v1" ? "v1" : "",
    `${standIn.group}_${standIn.plural}.yaml`,
  );
  return existsSync(shipped) ? readYaml(shipped)[0] : standInCrd(standIn);
}

/** No converter runs here, so such a CRD keeps only the version of its stand-in. */
function withoutConversionWebhook(crd, set: CrdSet) {
  if (crd.spec.conversion?.strategy !== "Webhook") return crd;
  const [kept] = CRD_SETS[set].find(({ kind }) => kind === crd.spec.names.kind).versions;
  const version = crd.spec.versions.find(({ name }) => name === kept);
  return { ...crd, spec: { ...crd.spec, conversion: undefined, versions: [{ ...version, storage: true }] } };
}

function readYaml(path: string) {
  return [Bun.YAML.parse(readFileSync(path, "utf8"))].flat().filter(Boolean);
}

/** Resolves once every kind can be listed. */
export async function installCrds(cluster: Cluster, crds): Promise<void> {
  await Promise.all(crds.map((crd) => cluster.create(CustomResourceDefinition, crd)));
  const deadline = Date.now() + ESTABLISH_DEADLINE_MS;
  const untilServed = async ({ spec }) => {
    const versions = spec.versions.filter(({ served }) => served).map(({ name }) => name);
    const kind = { ...spec.names, group: spec.group, versions, namespaced: spec.scope === "Namespaced" };
    while (true) {
      try {
        return await cluster.list(kind, { limit: 1 });
      } catch (error) {
        if (Date.now() > deadline) throw error;
        await Bun.sleep(100);
      }
    }
  };
  await Promise.all(crds.map(untilServed));
}
