/** Writes ServiceRoles and their bindings. Under that API no role means no access, so a target that grants nothing has neither object. */

import * as z from "zod";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ownedIstioKind } from "../../../shared/desired/istio.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import { ensure, type Finding, remove, type Write, warning } from "../../../shared/reconcile/plan.ts";
import { defineReconciler, type PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { type Access, resolveAccesses } from "../access/access.ts";
import { targetInput } from "../smi/inputs.ts";
import { observeSmi, type SmiObjects, smiWatches } from "../smi/observe.ts";
import { readSource, ServiceRole, ServiceRoleBinding, serviceRole, serviceRoleBinding } from "./roles.ts";

interface Stored {
  role?: KubeObject;
  binding?: KubeObject;
}

export function serviceRoleReconciler({ narrow }: { narrow: boolean }) {
  return defineReconciler<SmiObjects>({
    name: "traffic-target-service-role",
    scope: "namespace",
    watches: smiWatches,
    inputs: [{ ...targetInput, mark: (target) => target.metadata.name }],
    owns: [ownedIstioKind(ServiceRoleBinding, readSource), ownedIstioKind(ServiceRole, readSource)],
    observe: (reader, { scope }) => observeSmi(reader, scope),

    plan(observed, { existing, refusalOf }) {
      const byTarget = (kind: Kind) =>
        new Map(existing.filter((object) => isKind(object, kind)).map((object) => [readSource(object), object]));
      const [roles, bindings] = [byTarget(ServiceRole), byTarget(ServiceRoleBinding)];

      const findings: Finding[] = [];
      const writes = resolveAccesses(observed, narrow, findings).flatMap((access) => {
        const { name } = access.target.metadata;
        return planTarget(access, { role: roles.get(name), binding: bindings.get(name) }, refusalOf, findings);
      });
      return { writes, findings };
    },
  });
}

function planTarget(access: Access, stored: Stored, refusalOf: PlanContext["refusalOf"], findings: Finding[]): Write[] {
  const { target, account, grant, warn } = access;
  const role = account && grant && serviceRole(target, account, grant, warn);
  if (!role) return [];

  // The binding waits a pass for its role, to learn the role's name: the one we want may be someone else's. And while
  // the role changes, only subjects of both the old and the new grant are bound, so nobody holds a mixture of the two.
  const principals = equalJson(stored.role?.spec, role.spec)
    ? grant.principals
    : alreadyBound(grant.principals, stored);
  const options = { subject: target };
  const unbind = stored.binding ? [remove(stored.binding, options)] : [];
  const bind =
    stored.role && principals.length > 0
      ? ensure(serviceRoleBinding(target, stored.role.metadata.name, principals), options)
      : undefined;

  const roleRefusal = refusalOf(ensure(role));
  const refusal = roleRefusal ?? (bind && refusalOf(bind));
  if (refusal) {
    const message = `Nothing is granted, because the API server refused the role or its binding: ${refusal.message}`;
    findings.push(warning(target, "PolicyRefused", message));
  }
  const binding = bind && !refusal ? [bind] : unbind;
  return roleRefusal ? binding : [...binding, ensure(role, { ...options, after: binding })];
}

const bindingSpec = z.object({ subjects: z.array(z.object({ user: z.string().optional() })) });

function alreadyBound(principals: readonly string[], { binding }: Stored): string[] {
  const bound = new Set(bindingSpec.safeParse(binding?.spec).data?.subjects.map(({ user }) => user));
  return principals.filter((principal) => bound.has(principal));
}
