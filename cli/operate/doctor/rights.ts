/** Asks the API server whether each account has the rights that its manifests would give it. */
import pLimit from "p-limit";
import * as z from "zod";
import { broken, type Fault } from "../../../shared/app/fault.ts";
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import { defineKind, typeMeta } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { installObjects } from "../../../shared/deploy/install.ts";
import { installNames } from "../../../shared/deploy/names.ts";
import { CREATE_CRDS_FLAG } from "../../../shared/deploy/service.ts";
import { groupBy, unique } from "../../../shared/runtime/collections.ts";
import { readContainers } from "../installation.ts";
import type { CheckContext } from "./check-context.ts";

const CONCURRENT_REVIEWS = 8;

const SubjectAccessReview = defineKind({
  group: "authorization.k8s.io",
  versions: ["v1"],
  kind: "SubjectAccessReview",
  plural: "subjectaccessreviews",
  namespaced: false,
});

const one = z.tuple([z.string()]);
const roleRules = z.array(
  z.object({ apiGroups: one, resources: one, resourceNames: one.optional(), verbs: z.array(z.string()) }),
);
const bindingSubjects = z.tuple([z.object({ name: z.string() })]);
const answer = z.object({ allowed: z.boolean() });

interface RequiredAccess {
  account: string;
  verb: string;
  group: string;
  /** With its subresource. */
  resource: string;
  namespace?: string;
  name?: string;
}

export async function checkRights(context: CheckContext): Promise<Fault[]> {
  const { name, namespace, meshFunction, settings, runtime, service } = context;
  const skipCrds = !service || !readContainers(service)[0]?.args.includes(CREATE_CRDS_FLAG);
  const needs = listRequiredAccess(installObjects(meshFunction, { settings, skipCrds }));

  // Knative checks a source's rights without the account's groups.
  const accountGroups = (account: string) =>
    account === installNames(name).sources
      ? []
      : ["system:serviceaccounts", `system:serviceaccounts:${namespace}`, "system:authenticated"];
  const limit = pLimit(CONCURRENT_REVIEWS);
  const allowed = await Promise.all(
    needs.map((need) => limit(isAllowed, runtime.cluster, need, namespace, accountGroups(need.account))),
  );
  const missing = needs.filter((_, index) => !allowed[index]);
  return [...groupBy(missing, ({ account }) => account)].map(([account, lacked]) =>
    broken(
      "MissingRights",
      `ServiceAccount ${namespace}/${account} may not ${describeAccess(lacked)}.`,
      "Apply the install again. A setting that needs more rights has a component, or use: meshwright manifests",
    ),
  );
}

function listRequiredAccess(objects: readonly KubeObject[]): RequiredAccess[] {
  const roles = objects.filter(({ rules }) => rules);
  const needs = roles.flatMap(({ metadata: { name, namespace }, rules }) => {
    const binding = objects.find(
      ({ subjects, metadata }) => subjects && metadata.name === name && metadata.namespace === namespace,
    );
    const [{ name: account }] = bindingSubjects.parse(binding?.subjects);
    return roleRules
      .parse(rules)
      .flatMap(({ apiGroups: [group], resources: [resource], resourceNames, verbs }) =>
        verbs.map((verb) => ({ account, verb, group, resource, namespace, name: resourceNames?.[0] })),
      );
  });
  return [...new Map(needs.map((need) => [JSON.stringify(need), need])).values()];
}

async function isAllowed(
  cluster: Cluster,
  { account, ...need }: RequiredAccess,
  home: string,
  groups: readonly string[],
) {
  const [resource, subresource] = need.resource.split("/");
  const user = `system:serviceaccount:${home}:${account}`;
  const spec = { user, groups, resourceAttributes: { ...need, resource, subresource } };
  const review = { ...typeMeta(SubjectAccessReview), metadata: { name: "" }, spec };
  return answer.parse((await cluster.create(SubjectAccessReview, review)).status).allowed;
}

function describeAccess(needs: readonly RequiredAccess[]): string {
  const byResource = groupBy(needs, ({ group, resource, namespace }) =>
    [resource, group && ` (${group})`, namespace && ` in ${namespace}`].join(""),
  );
  return [...byResource].map(([what, same]) => `${unique(same.map(({ verb }) => verb)).join(", ")} ${what}`).join("; ");
}
