/** The cases' tables of requests, `NAME.requests.yaml`. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { ACCOUNT_LABEL } from "../../shared/desired/smi.ts";
import { caller } from "./support.ts";

export const tableOf = (casePath: string) => parse(readFileSync(`${casePath}.requests.yaml`, "utf8"));

export function requestOf({ source, port, method, path, headers }) {
  return { principal: caller(source), port, http: method && { method, path, headers } };
}

/** The account's pods once they are labelled, or one that stands for them if it has none. */
export function podsOf(destination: string, objects) {
  const [namespace, account] = destination.split("/");
  const pods = objects.filter(
    ({ kind, metadata, spec }) =>
      kind === "Pod" && metadata.namespace === namespace && (spec.serviceAccountName ?? "default") === account,
  );
  const labels = pods.length > 0 ? pods.map(({ metadata }) => metadata.labels) : [{}];
  return labels.map((own) => ({ namespace, labels: { ...own, [ACCOUNT_LABEL]: account } }));
}
