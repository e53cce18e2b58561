/**
 * How a webhook's path and certificate are replaced without one refused write. Each step is stored before the next.
 *
 * | Step        | Replicas answer at | and serve | The configurations name | and trust |
 * |-------------|--------------------|-----------|-------------------------|-----------|
 * | At rest     | A                  | A         | A                       | A         |
 * | B offered   | A, B               | A         | A                       | A, B      |
 * | B accepted  | A, B               | A         | B                       | A, B      |
 * | 30 s later  | B                  | B         | B                       | A, B      |
 *
 * B is accepted once every ready replica has reported that it has B. The wait is for the API servers, which do not say
 * when they have seen a configuration.
 */
import {
  type CredentialState,
  type Credentials,
  computeRevision,
  identify,
  NO_SECRET,
  type ReplicaReport,
} from "./credentials.ts";

export const OVERLAP_MS = 30_000;
/**
 * For the failed calls that no replica notices, such as those that the network drops. It is no shorter because the API
 * server keeps an HTTP transport for each path until it restarts, as its metric `rest_client_transport_cache_entries` shows.
 */
export const ROTATE_AFTER_MS = 30 * 60_000;

export interface Replica {
  /** Differs for each Pod, and for each time that it has become ready. */
  id: string;
  readySince: number;
  report?: ReplicaReport;
}

export interface RotationInput {
  now: number;
  /** Those that are ready. */
  replicas: readonly Replica[];
  /** The stored configurations hold what the state calls for. */
  isPublished: boolean;
  /** The certificate that is served is not the one that should be. */
  needsCertificate: boolean;
}

/** `begin` needs new credentials, which the caller makes. */
export type RotationStep = { type: "begin"; reason: string } | { type: "advance"; state: CredentialState };

export function planRotation(state: CredentialState, input: RotationInput): RotationStep | undefined {
  const { now, replicas, isPublished } = input;
  const { next, ...rest } = state;
  if (!next) {
    const reason = findReason(state, input);
    return reason ? { type: "begin", reason } : undefined;
  }
  const advance = (changes: Partial<typeof next>): RotationStep => ({
    type: "advance",
    state: { ...rest, next: { ...next, ...changes } },
  });
  if (!next.isAccepted)
    return replicas.every((replica) => isUpToDate(replica, state)) ? advance({ isAccepted: true }) : undefined;
  if (!isPublished) return undefined;
  if (next.publishedAt === undefined) return advance({ publishedAt: now });
  if (now - next.publishedAt < OVERLAP_MS) return undefined;
  const current = { secret: next.secret, cert: next.cert, key: next.key };
  return { type: "advance", state: { ...rest, current, previousCert: state.current.cert } };
}

/**
 * The API server shows a writer the whole URL of a call that did not get through, so a secret is replaced whenever that
 * may have happened. https://github.com/kubernetes/apiserver/blob/v0.34.3/pkg/util/webhook/error.go
 */
function findReason(state: CredentialState, { now, replicas, needsCertificate }: RotationInput): string | undefined {
  const id = identify(state.current.secret);
  if (state.current.secret === NO_SECRET) return "the path has no secret yet";
  if (needsCertificate) return "the certificate is due";
  if (replicas.some(({ report }) => report?.exposed.includes(id))) return "the path may have been seen";
  if (digestReplicas(replicas) !== state.replicas) return "a replica has come or gone";
  return now - state.rotatedAt >= ROTATE_AFTER_MS ? "the path is due" : undefined;
}

export function beginRotation(
  state: CredentialState,
  next: Credentials,
  { now, replicas }: RotationInput,
): CredentialState {
  return { ...state, next: { ...next, isAccepted: false }, rotatedAt: now, replicas: digestReplicas(replicas) };
}

export function isUpToDate({ report }: Replica, state: CredentialState): boolean {
  return report?.revision === computeRevision(state);
}

export function digestReplicas(replicas: readonly Replica[]): string {
  return identify(
    replicas
      .map(({ id }) => id)
      .sort()
      .join(),
  );
}

/** The secret that the configurations should name. */
export function publishedSecret({ current, next }: CredentialState): string {
  return next?.isAccepted ? next.secret : current.secret;
}
