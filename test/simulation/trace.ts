/** The lines of a failure's story. */
import { describeObject, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import type { Call } from "../support/intercept.ts";

const brief = (value: unknown) => Bun.YAML.stringify(JSON.parse(JSON.stringify(value)));

export function describeEdit(verb: string, object: KubeObject): string {
  const { apiVersion: _, kind: __, metadata, ...content } = object;
  return `${verb} ${describeObject(object)} ${brief({ labels: metadata.labels, annotations: metadata.annotations, ...content })}`;
}

export function describeWrite(replica: string, call: Call): string {
  const { verb, kind, args } = call;
  if (verb === "create" || verb === "update") return describeEdit(`${replica}: ${verb}`, args[0]);
  const patch = verb === "patch" ? (args[1].status ? "status" : brief(args[1])) : "";
  return `${replica}: ${verb} ${kind.kind} ${qualifiedName(call)} ${patch}`;
}
