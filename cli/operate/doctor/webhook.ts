/** Whether the API server calls a function's webhook, and would trust it. */
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { Deployment, Secret } from "../../../shared/cluster/core-kinds.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { installConfigurations } from "../../../shared/deploy/install.ts";
import { DISABLED_ANNOTATION, installNames } from "../../../shared/deploy/names.ts";
import { isActive, isDisabled, serviceHost } from "../../../shared/deploy/registration/configurations.ts";
import { readSecretText, readState } from "../../../shared/deploy/registration/credentials.ts";
import { ROTATE_AFTER_MS } from "../../../shared/deploy/registration/rotation.ts";
import { readConfigurations } from "../../../shared/deploy/stored-configurations.ts";
import { certificateFaults } from "./certificate.ts";
import type { CheckContext } from "./check-context.ts";

const STALLED_AFTER_MS = ROTATE_AFTER_MS + 5 * 60_000;

function suggestLog({ name, namespace }: CheckContext): string {
  return `Read the registrar's log: kubectl logs --namespace ${namespace} deployment/${installNames(name).registrar}`;
}

export async function checkRegistration(context: CheckContext): Promise<Fault[]> {
  const { name, namespace, meshFunction, settings, reader, now } = context;
  const [present, manual, secret] = await Promise.all([
    readConfigurations(reader, name),
    readConfigurations(reader, name, "manualConfiguration"),
    reader.get(Secret, { namespace, name: installNames(name).credentials }),
  ]);

  const faults = installConfigurations(meshFunction, { settings }).flatMap((wanted) => {
    const title = describeObject(wanted);
    const stored = present.find(({ object }) => object.kind === wanted.kind);
    const earlier = manual.find(({ object }) => object.kind === wanted.kind && isActive(object));
    const consequence = `so objects are admitted without ${name}`;
    if (earlier) {
      const problem = `${describeObject(earlier.object)} was applied by hand, and its path has no secret.`;
      return risky(
        "ManualRegistration",
        problem,
        "Apply the install again. The registrar takes over once every replica is new.",
      );
    }
    if (!stored)
      return broken("WebhookNotRegistered", `${title} is missing, ${consequence}.`, "Apply the install again.");
    if (isDisabled(stored.object)) {
      const remedy = `To switch it on: kubectl annotate ${wanted.kind.toLowerCase()} ${wanted.metadata.name} ${DISABLED_ANNOTATION}-`;
      return broken("WebhookDisabled", `${title} has been switched off, ${consequence}.`, remedy);
    }
    if (stored.entries.length > 0) return [];
    const remedy = `It is filled in once a pod of the webhook is ready. ${suggestLog(context)}`;
    return broken("WebhookNotRegistered", `${title} is empty, ${consequence}.`, remedy);
  });

  const age = now - (readState(secret)?.rotatedAt ?? now);
  if (age < STALLED_AFTER_MS) return faults;
  const problem = `The webhook's path has not been replaced in ${Math.floor(age / 60_000)} minutes, so the registrar has stopped, or a replica does not report to it.`;
  return [...faults, broken("RegistrarStalled", problem, suggestLog(context))];
}

export async function checkCertificate(context: CheckContext): Promise<Fault[]> {
  const { name, namespace, reader, installed, now } = context;
  const { webhook, certificate, credentials } = installNames(name);
  // Where a Knative Service answers reviews, its certificate is Knative's.
  if (!(await installed(Deployment)).some(({ metadata }) => metadata.name === webhook)) return [];
  const [own, supplied, configurations] = await Promise.all([
    reader.get(Secret, { namespace, name: credentials }),
    reader.get(Secret, { namespace, name: certificate }),
    readConfigurations(reader, name),
  ]);
  const common = { host: serviceHost(context), now };

  const suppliedPair = { cert: readSecretText(supplied, "tls.crt"), key: readSecretText(supplied, "tls.key") };
  const replace =
    "Issue a new certificate into that Secret, or delete the Secret. The registrar issues its own while there is no sound one.";
  const ofSupplied = supplied
    ? certificateFaults({
        ...common,
        title: `Secret ${namespace}/${certificate}`,
        pair: suppliedPair,
        configurations: [],
        remedy: replace,
      })
    : [];

  const title = `Secret ${namespace}/${credentials}`;
  const pair = readState(own)?.current;
  const remedy = suggestLog(context);
  const ofServed = pair
    ? certificateFaults({ ...common, title, pair, configurations, remedy })
    : [broken("CertificateMissing", `${title} holds no certificate, so the webhook's new pods cannot start.`, remedy)];
  return [...ofServed, ...ofSupplied.map((fault) => ({ ...fault, severity: "warning" as const }))];
}
