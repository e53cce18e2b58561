/** Whether a backend leads anywhere that earlier ones did not. */
import { describeObject } from "../../cluster/object.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { groupBy } from "../../runtime/collections.ts";
import { type Backend, endpointsOf } from "../backends.ts";
import { accountOf, hasLabels, type Workload } from "../workloads.ts";
import { identityOf, programOf } from "./successors.ts";
import { describePods } from "./wording.ts";

type Endpoint = ReturnType<typeof endpointsOf>[number];

/** Each workload's earlier self. One that is not here is new. */
export type Predecessors = ReadonlyMap<Workload, Workload>;

/** Equal for replicas and versions of one program. Many programs share an account, above all `default`. */
const roleOf = (workload: Workload) => canonicalJson([accountOf(workload), programOf(workload)]);

export function freshEndpoints(earlier: readonly Backend[], later: Backend, predecessors?: Predecessors): Endpoint[] {
  const known = earlier.flatMap((backend) => endpointsOf(backend).map((each) => ({ ...each, backend })));
  const real = known.filter(({ workload }) => workload.object);
  const byIdentity = groupBy(real, ({ workload }) => identityOf(workload));
  let byRole: typeof byIdentity | undefined;
  const unseen = known.filter(({ workload }) => !workload.object);

  return endpointsOf(later).filter((endpoint) => {
    const { workload } = endpoint;
    const isAmong = (candidates: typeof known = []) =>
      candidates.some(
        (old) =>
          old.workload.namespace === workload.namespace &&
          (endpoint.port === undefined || old.port === undefined
            ? later.ports.every((port) => old.backend.ports.includes(port))
            : old.port === endpoint.port || isRenumbered(old, endpoint)),
      );
    const selecting = (among: typeof known) =>
      among.filter(({ backend }) => hasLabels(workload, backend.selector ?? {}));
    // Of pods that are not in the files, only the selector is known.
    if (!workload.object) return !isAmong(selecting(known));

    const predecessor = predecessors?.get(workload);
    if (isAmong(byIdentity.get(identityOf(predecessor ?? workload)))) return false;
    if (predecessors && !predecessor && isAmong(selecting(unseen))) return false;
    byRole ??= groupBy(real, (old) => roleOf(old.workload));
    return !isAmong(byRole.get(roleOf(workload)));
  });
}

export function describeEndpoint({ workload, port }: Endpoint): string {
  const pods = workload.object ? describeObject(workload.object) : describePods(workload.labels);
  return port === undefined ? pods : `${pods} on port ${port}`;
}

/** The workload has given up the one port and taken the other, so the same program answers. */
function isRenumbered(earlier: Endpoint, later: Endpoint): boolean {
  const declares = ({ workload }: Endpoint, { port }: Endpoint) =>
    workload.ports.some(({ containerPort }) => containerPort === port);
  return declares(earlier, earlier) && declares(later, later) && !declares(earlier, later) && !declares(later, earlier);
}
