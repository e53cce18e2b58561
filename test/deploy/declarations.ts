/** The install as the functions' declarations give it. The kustomize tree and the chart are both generated from this. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { FUNCTION_NAMES, selectFunctions } from "../../cli/functions.ts";
import { createApp } from "../../shared/app/app.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { broker } from "../../shared/deploy/broker.ts";
import { appliesTo, type Component, listComponents } from "../../shared/deploy/components.ts";
import { installConfigurations, installNamespace, installObjects } from "../../shared/deploy/install.ts";
import { INSTALL_LABELS } from "../../shared/deploy/names.ts";
import { cached } from "../../shared/runtime/collections.ts";
import { ROOT } from "../support/cli.ts";

const factories = new Map((await selectFunctions([])).map((factory, index) => [FUNCTION_NAMES[index], factory]));
const built = new Map();

export function buildFunction(name: string, env = {}) {
  const build = () => createApp([factories.get(name)], { env, cluster: new MemoryCluster() }).functions[0];
  return cached(built, JSON.stringify([name, env]), build);
}

export const ALL_COMPONENTS = listComponents(FUNCTION_NAMES.map((name) => buildFunction(name)));

export function combine(components: readonly Component[]) {
  const optionalKinds = components.flatMap((component) => component.optionalKinds ?? []);
  return {
    ...Object.assign({}, ...components),
    settings: Object.assign({}, ...components.map(({ settings }) => settings)),
    apiVersions: components.flatMap(({ apiVersions = [] }) => apiVersions),
    optionalKinds: optionalKinds.includes(true) || optionalKinds,
  };
}

/** The objects of one function, and its webhook configurations again, with these components chosen. */
export function installFunction(name: string, components: readonly Component[] = []) {
  const options = combine(components.filter((component) => appliesTo(component, name)));
  const meshFunction = buildFunction(name, options.settings);
  const objects = installObjects(meshFunction, options);
  return { meshFunction, options, objects, configurations: installConfigurations(meshFunction, options) };
}

export function installWith(components: readonly Component[] = [], names = FUNCTION_NAMES) {
  const functions = names.map((name) => installFunction(name, components));
  const options = combine(components);
  const namespace = installNamespace(options);
  return {
    objects: [
      namespace,
      ...functions.flatMap(({ objects }) => objects),
      ...(options.broker ? [broker(namespace.metadata.name)] : []),
    ],
    configurations: functions.flatMap(({ configurations }) => configurations),
  };
}

export function prometheusRule() {
  const metadata = { name: "meshwright", namespace: installNamespace().metadata.name, labels: INSTALL_LABELS };
  const spec = parse(readFileSync(join(ROOT, "knative/alerts.yaml"), "utf8"));
  return { apiVersion: "monitoring.coreos.com/v1", kind: "PrometheusRule", metadata, spec };
}
