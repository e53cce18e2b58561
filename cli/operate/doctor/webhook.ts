/** Whether the API server calls a function's webhook, and would trust it. */

import { broken, type Fault } from "../../../shared/app/fault.ts";
import { Deployment, Secret } from "../../../shared/cluster/core-kinds.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { installConfigurations } from "../../../shared/deploy/install.ts";
import { installNames } from "../../../shared/deploy/names.ts";
import { readConfigurations } from "../../../shared/deploy/stored-configurations.ts";
import { certificateFaults } from "./certificate.ts";
import type { CheckContext } from "./check-context.ts";

export async function checkRegistration({ name, meshFunction, settings, reader }: CheckContext): Promise<Fault[]> {
  const present = await readConfigurations(reader, name);
  return installConfigurations(meshFunction, { settings })
    .filter(({ kind }) => !present.some(({ object }) => object.kind === kind))
    .map((configuration) =>
      broken(
        "WebhookNotRegistered",
        `${describeObject(configuration)} is missing, so objects are admitted without ${name}.`,
        "Once the webhook's pods are ready, apply knative/webhooks, or: meshwright manifests --webhooks",
      ),
    );
}

export async function checkCertificate({ name, namespace, reader, installed, now }: CheckContext): Promise<Fault[]> {
  const { webhook, certificate } = installNames(name);
  // Where a Knative Service answers reviews, its certificate is Knative's.
  if (!(await installed(Deployment)).some(({ metadata }) => metadata.name === webhook)) return [];
  const [secret, configurations] = await Promise.all([
    reader.get(Secret, { namespace, name: certificate }),
    readConfigurations(reader, name),
  ]);
  const title = `Secret ${namespace}/${certificate}`;
  return certificateFaults({ title, secret, host: `${webhook}.${namespace}.svc`, configurations, now });
}
