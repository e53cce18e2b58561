/** Reads Istio's MeshConfig: https://istio.io/latest/docs/reference/config/istio.mesh.v1alpha1/ */
import { parseDocument } from "yaml";
import * as z from "zod";
import { ConfigMap } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, parseGroup } from "../../cluster/object.ts";
import { ISTIO_DEFAULTS, type Mesh } from "./mesh.ts";

const provider = z.object({
  name: z.string(),
  envoyExtAuthzGrpc: z.unknown().optional(),
  envoyExtAuthzHttp: z.unknown().optional(),
});
const proxyConfig = z.object({ gatewayTopology: z.object({ numTrustedProxies: z.int().min(0).nullish() }).nullish() });
const normalization = z.enum(["DEFAULT", "NONE", "BASE", "MERGE_SLASHES", "DECODE_AND_MERGE_SLASHES"]);
const meshConfig = z.object({
  rootNamespace: z.string().nullish(),
  trustDomain: z.string().nullish(),
  trustDomainAliases: z.array(z.string()).nullish(),
  pathNormalization: z.object({ normalization: normalization.nullish() }).nullish(),
  extensionProviders: z.array(provider).nullish(),
  outboundTrafficPolicy: z.object({ mode: z.string().nullish() }).nullish(),
  enableAutoMtls: z.boolean().nullish(),
  defaultConfig: proxyConfig.nullish(),
});

const meshText = z.object({ mesh: z.string() });
const installing = z.object({
  meshConfig: z.looseObject({}).nullish(),
  values: z.object({ meshConfig: z.looseObject({}).nullish() }).nullish(),
});
const INSTALLERS = ["install.istio.io/IstioOperator", "sailoperator.io/Istio"];

/** Each revision of istiod has a ConfigMap of its own: `istio`, or `istio-REVISION`. */
export function isMeshConfigMap(object: KubeObject): boolean {
  return (
    isKind(object, ConfigMap) && /^istio(?:-|$)/.test(object.metadata.name) && meshText.safeParse(object.data).success
  );
}

/** Returns `undefined` for text that is not YAML. */
function parseText(text: string): unknown {
  try {
    const document = parseDocument(text);
    return document.errors.length === 0 ? (document.toJS() ?? {}) : undefined;
  } catch {
    // The library throws when aliases would expand without bound.
    return undefined;
  }
}

function findSettings(object: KubeObject): unknown {
  if (isMeshConfigMap(object)) return parseText(meshText.parse(object.data).mesh);
  const spec = installing.safeParse(object.spec ?? {}).data;
  return spec && { ...spec.values?.meshConfig, ...spec.meshConfig };
}

/** The object is a mesh's ConfigMap, or one from which an installer writes that. Returns `undefined` if it cannot be read. */
export function readMeshConfig(object: KubeObject, defaults: Mesh = ISTIO_DEFAULTS): Mesh | undefined {
  const config = meshConfig.safeParse(findSettings(object)).data;
  if (!config) return undefined;
  const mode = config.pathNormalization?.normalization ?? "DEFAULT";
  const authorizers = (config.extensionProviders ?? []).filter(
    (each) => each.envoyExtAuthzGrpc ?? each.envoyExtAuthzHttp,
  );
  return {
    rootNamespace: config.rootNamespace || defaults.rootNamespace,
    trustDomain: config.trustDomain || defaults.trustDomain,
    trustDomainAliases: config.trustDomainAliases ?? [],
    pathNormalization: mode === "DEFAULT" ? defaults.pathNormalization : mode,
    ...(config.outboundTrafficPolicy?.mode === "REGISTRY_ONLY" && { registryOnly: true }),
    autoMtls: config.enableAutoMtls ?? true,
    trustedProxies: config.defaultConfig?.gatewayTopology?.numTrustedProxies ?? 0,
    providers: new Map(authorizers.map(({ name, envoyExtAuthzGrpc }) => [name, envoyExtAuthzGrpc ? "grpc" : "http"])),
  };
}

export interface MeshChoice {
  mesh: Mesh;
  /** The object that the settings come from. Without one they are Istio's defaults. */
  source?: KubeObject;
  /** What is assumed because the objects leave the settings in doubt, as a clause. */
  assumption?: string;
}

/** A ConfigMap goes before an installer's object, and the default revision's before the others. */
export function chooseMeshConfig(objects: readonly KubeObject[], rootNamespace: string): MeshChoice {
  const defaults = { ...ISTIO_DEFAULTS, rootNamespace };
  const rank = ({ metadata }: KubeObject) =>
    Number(metadata.namespace !== rootNamespace) * 2 + Number(metadata.name !== "istio");
  const configMaps = objects.filter(isMeshConfigMap).sort((a, b) => rank(a) - rank(b));
  const isInstaller = ({ apiVersion, kind }: KubeObject) =>
    kind.startsWith("Istio") && INSTALLERS.includes(`${parseGroup(apiVersion)}/${kind}`);
  const [source, ...others] = configMaps.length > 0 ? configMaps : objects.filter(isInstaller);
  if (!source) return { mesh: defaults };

  const mesh = readMeshConfig(source, defaults);
  if (!mesh) {
    return {
      mesh: defaults,
      assumption: `the mesh has Istio's defaults, since ${describeObject(source)} cannot be read`,
    };
  }
  const spell = (each?: Mesh) => JSON.stringify([each, [...(each?.providers ?? [])]]);
  const rival = others.find((other) => spell(readMeshConfig(other, defaults)) !== spell(mesh));
  const assumption = rival && `every proxy follows ${describeObject(source)}, and not ${describeObject(rival)}`;
  return { mesh, source, assumption };
}

export const PROXY_CONFIG = "proxy.istio.io/config";

/**
 * How many proxies in front of a gateway it trusts to report the client's address. Its pods' annotation wins:
 * https://istio.io/latest/docs/ops/configuration/traffic-management/network-topologies/
 */
export function countTrustedProxies(mesh: Mesh, annotations: Readonly<Record<string, string>> = {}): number {
  const text = annotations[PROXY_CONFIG];
  const own = text === undefined ? undefined : proxyConfig.safeParse(parseText(text)).data?.gatewayTopology;
  return own?.numTrustedProxies ?? mesh.trustedProxies;
}
