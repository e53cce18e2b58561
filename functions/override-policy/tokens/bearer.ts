/** Tokens for reviews: from memory, then the policy's Secret, then the issuer. It never writes, so a dry run is safe. */
import { Secret } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Runtime } from "../../../shared/cluster/runtime.ts";
import { SharedTask } from "../../../shared/reconcile/shared-task.ts";
import { boundedCache } from "../../../shared/runtime/cache.ts";
import { NotAllowedError, type Outbound, OutboundError } from "../outbound/outbound.ts";
import type { Auth } from "../policy/schema.ts";
import { authProblem, type Credential, describeAuthProblem, type Login, readCredential } from "./credential.ts";
import { fetchToken } from "./exchange.ts";
import { entriesIn, type Token, tokenSecretName } from "./stored.ts";
import type { PolicyCaller, TokenSource } from "./token-source.ts";

/** A token with less life than this might expire on its way. */
const MIN_REMAINING_MS = 5000;
/** How long a change to the Secret of a `secretRef` may go unnoticed. */
const SECRET_REF_MS = 10_000;
const REMEMBERED = 4096;

export function createTokenSource({ cluster, clock, settings }: Runtime, outbound: Outbound): TokenSource {
  const tokens = boundedCache<Token>(REMEMBERED);
  const referenced = boundedCache<{ secret?: KubeObject; readAt: number }>(REMEMBERED);
  const loads = new Map<string, SharedTask<Token>>();

  const readSecret = (name: string, signal?: AbortSignal) =>
    cluster.get(Secret, { namespace: settings.namespace, name }, { signal });

  async function credentialFor(auth: Auth, { policy, signal }: PolicyCaller): Promise<Credential> {
    const problem = authProblem(auth, policy.metadata.namespace, outbound);
    if (problem)
      throw new (problem.field === "authUrl" ? NotAllowedError : OutboundError)(describeAuthProblem(problem));
    const name = auth.secretRef?.name;
    if (!name) return readCredential(auth, policy.metadata, undefined);
    let known = referenced.get(name);
    if (!known?.secret || clock.now() - known.readAt >= SECRET_REF_MS) {
      known = { readAt: clock.now(), secret: await readSecret(name, signal) };
      referenced.set(name, known);
    }
    return readCredential(auth, policy.metadata, known.secret);
  }

  /** `refused` is a token that the service has just answered 401 to. */
  async function tokenFor(login: Login, { policy, signal }: PolicyCaller, refused?: Token): Promise<Token> {
    const isFresh = (token: Token | undefined): token is Token =>
      token !== undefined && token.expireAt - clock.now() > MIN_REMAINING_MS;
    const remembered = tokens.get(login.key);
    if (remembered !== refused && isFresh(remembered)) return remembered;

    async function load(shared: AbortSignal): Promise<Token> {
      const { uid } = policy.metadata;
      const secret = uid && !refused ? await readSecret(tokenSecretName(uid), shared) : undefined;
      const stored = entriesIn(secret)[login.key]?.issued;
      const token = isFresh(stored) ? stored : await fetchToken(login, outbound, clock, shared).catch(asTokenFailure);
      tokens.set(login.key, token);
      return token;
    }
    const task =
      loads.get(login.key) ?? new SharedTask((shared) => load(shared).finally(() => loads.delete(login.key)));
    loads.set(login.key, task);
    return task.join(signal);
  }

  return {
    async call(request, auth, caller) {
      const { namespace } = caller.policy.metadata;
      const send = (token: string | undefined) => {
        const header = token ? { ...request.header, Authorization: `Bearer ${token}` } : request.header;
        return outbound.call({ ...request, header }, { namespace, signal: caller.signal });
      };
      // A call that will be refused is worth no exchange.
      if (!auth || outbound.findRefusal(request.url, namespace)) return send(undefined);

      const credential = await credentialFor(auth, caller);
      if (credential.type === "unusable") throw new OutboundError(credential.problem);
      if (credential.type === "fixed") return send(credential.token);

      const first = await tokenFor(credential.login, caller);
      try {
        return await send(first.token);
      } catch (error) {
        if (!(error instanceof OutboundError && error.status === 401)) throw error;
        return send((await tokenFor(credential.login, caller, first)).token);
      }
    },
  };
}

/** Tells a failure of the issuer from one of the service that the token is for. */
function asTokenFailure(error: unknown): never {
  throw error instanceof OutboundError ? new OutboundError(`no token: ${error.message}`) : error;
}
