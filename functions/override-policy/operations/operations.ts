import { CONFIGURATION_KINDS } from "../../../shared/admission/configuration.ts";
import { PHASES } from "../../../shared/admission/request.ts";
import { broken, type Fault } from "../../../shared/app/fault.ts";
import type { Operations } from "../../../shared/app/operations.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { type Configuration, parseConfiguration } from "../../../shared/deploy/stored-configurations.ts";
import { POLICY_KINDS } from "../policy/kinds.ts";
import { checkCoverage } from "./coverage.ts";
import { checkScope } from "./scope.ts";

const KINITIRAS_WEBHOOK = "kinitiras-webhook";

export function overrideOperations(readable: readonly Kind[], excludedNamespaces: readonly string[]): Operations {
  return {
    predecessor: { name: "kinitiras", image: KINITIRAS_WEBHOOK, deployment: KINITIRAS_WEBHOOK },
    adoption: { obstacles: checkKinitiras },
    checks: {
      coverage: async (reader) => checkCoverage(reader, await listPolicies(reader), { readable, excludedNamespaces }),
      scope: async (reader) =>
        checkScope(reader, await listPolicies(reader), await listKinitirasConfigurations(reader), readable),
      kinitiras: checkKinitiras,
    },
    async uninstallWarnings(reader) {
      const count = (await listPolicies(reader)).length;
      return count > 0 ? [`Override and validate policies no longer apply to any write: ${count} in all.`] : [];
    },
  };
}

async function listPolicies(reader: Reader): Promise<KubeObject[]> {
  const lists = await Promise.all(POLICY_KINDS.map((kind) => ifServed(reader.list(kind))));
  return lists.flatMap((policies) => policies ?? []);
}

async function listKinitirasConfigurations(reader: Reader): Promise<Configuration[]> {
  const found = PHASES.map(async (phase) =>
    (await reader.list(CONFIGURATION_KINDS[phase])).map((object) => parseConfiguration(phase, object)),
  );
  return (await Promise.all(found))
    .flat()
    .filter(({ entries }) => entries.some(({ clientConfig }) => clientConfig.service?.name === KINITIRAS_WEBHOOK));
}

/** Its configurations outlive its Deployment, and then refuse every write to a labelled object, a policy's deletion included. */
async function checkKinitiras(reader: Reader): Promise<Fault[]> {
  return (await listKinitirasConfigurations(reader)).map(({ object }) =>
    broken(
      "OperatorRunning",
      `${describeObject(object)} still calls kinitiras, which applies each policy a second time or, once stopped, blocks the write.`,
      `Once our webhook is registered: kubectl delete ${object.kind.toLowerCase()} ${object.metadata.name}`,
    ),
  );
}
