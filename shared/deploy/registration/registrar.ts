/**
 * Registers one function's webhook with the API server. It runs as a Deployment of its own, because it alone may write
 * the configurations, and it evaluates no policy: it reads only which kinds and operations they select.
 *
 * All that it knows is in the cluster, and every write is conditional, so it can be stopped at any moment.
 */
import { randomBytes } from "node:crypto";
import * as z from "zod";
import {
  buildEntries,
  CONFIGURATION_KINDS,
  type ConfigurationOptions,
  registeredPhases,
} from "../../admission/configuration.ts";
import type { Phase } from "../../admission/request.ts";
import type { Webhook } from "../../admission/webhook.ts";
import { ConfigMap, Pod, Secret } from "../../cluster/core-kinds.ts";
import { hasStatus } from "../../cluster/errors.ts";
import { type ListCache, withoutBulkyMetadata } from "../../cluster/list-cache.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { ifServed } from "../../cluster/reader.ts";
import type { Runtime } from "../../cluster/runtime.ts";
import { equalJson } from "../../patch/json.ts";
import { messageOf } from "../../runtime/logger.ts";
import { KnativeService } from "../kinds.ts";
import { type FunctionInstall, installLabels, installNames } from "../names.ts";
import { choosePair, issueCertificate, type KeyPair, readSupplied } from "./certificates.ts";
import {
  buildClientConfig,
  findServer,
  isActive,
  isDisabled,
  listEntries,
  type Server,
  serviceHost,
  supersede,
} from "./configurations.ts";
import { type CredentialState, NO_SECRET, readReports, readState, writeState } from "./credentials.ts";
import { beginRotation, digestReplicas, isUpToDate, planRotation, publishedSecret, type Replica } from "./rotation.ts";
import { Watches } from "./watches.ts";

/** The nodes' proxies learn of a Service's first endpoint some time after its Pod is ready. */
const ENDPOINT_DELAY_MS = 3000;
const KNATIVE_POD_LABEL = "serving.knative.dev/service";

export interface RegistrarOptions {
  /** The function's name. */
  name: string;
  webhook: Webhook;
  excludedNamespaces: readonly string[];
  /** What should answer the reviews. */
  server: Server;
  clusterDomain: string;
  /** The port of the webhook's Service. */
  servicePort: number;
}

interface StoredConfigurations {
  phase: Phase;
  own?: KubeObject;
  manual?: KubeObject;
}

interface Observed {
  now: number;
  secret: KubeObject;
  supplied?: KeyPair;
  replicas: Replica[];
  /** The replicas of the wanted server that a call to it can reach. */
  reachable: Replica[];
  configurations: StoredConfigurations[];
}

const statusSchema = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: z.string().nullish() })),
});

/** The `Ready` condition of a Pod or a Knative Service, if it holds. */
function findReady(object: KubeObject | undefined) {
  const conditions = statusSchema.safeParse(object?.status).data?.conditions;
  return conditions?.find(({ type, status }) => type === "Ready" && status === "True");
}

const makeSecret = () => randomBytes(24).toString("hex");
const readOne = async (cache: ListCache) => (await cache.read())[0];

export class Registrar {
  readonly #runtime: Runtime;
  readonly #options: RegistrarOptions;
  readonly #install: FunctionInstall;
  readonly #watches: Watches;
  readonly #caches;

  constructor(runtime: Runtime, options: RegistrarOptions) {
    const { namespace } = runtime.settings;
    const names = installNames(options.name);
    const watches = new Watches(runtime);
    this.#runtime = runtime;
    this.#options = options;
    this.#install = { name: options.name, namespace };
    this.#watches = watches;
    const podLabels = Object.entries(installLabels(this.#install, "reviews")).map((label) => label.join("="));
    this.#caches = {
      credentials: watches.add(Secret, { namespace, name: names.credentials }),
      supplied: watches.add(Secret, { namespace, name: names.certificate }),
      reports: watches.add(ConfigMap, { namespace, name: names.reports }),
      pods: watches.add(Pod, { namespace, labelSelector: podLabels.join() }),
      knativeService:
        options.server === "knative" ? watches.add(KnativeService, { namespace, name: names.reviews }) : undefined,
      policies: options.webhook.narrow
        ? options.webhook.policyKinds.map((kind) => watches.add(kind, {}, withoutBulkyMetadata))
        : [],
      configurations: registeredPhases(options.webhook).map((phase) => ({
        phase,
        own: watches.add(CONFIGURATION_KINDS[phase], { name: names.configuration }),
        manual: watches.add(CONFIGURATION_KINDS[phase], { name: names.manualConfiguration }),
      })),
    };
  }

  /** Resolves once `stop` has aborted. */
  run(stop: AbortSignal): Promise<void> {
    const { metrics, clock } = this.#runtime;
    const labels = { function: this.#options.name };
    metrics.lastRegistration.set(labels, 0);
    return this.#watches.run("registration failed", stop, async () => {
      try {
        await this.#pass();
        metrics.lastRegistration.set(labels, clock.now() / 1000);
      } catch (error) {
        // The cache was behind, and the change that it missed starts the next pass.
        if (!hasStatus(error, 409)) throw error;
      }
    });
  }

  async #pass(): Promise<void> {
    const observed = await this.#observe();
    await this.#maintain(observed);
    // This comes last, so that a missing configuration stops neither the upkeep of the other nor a rotation.
    const missing = observed.configurations.find(({ own }) => !own);
    if (missing) {
      const { kind } = CONFIGURATION_KINDS[missing.phase];
      throw new Error(
        `the ${kind} ${installNames(this.#options.name).configuration} is missing; apply the install again`,
      );
    }
  }

  async #maintain(observed: Observed): Promise<void> {
    const { now, replicas, supplied } = observed;
    const host = serviceHost(this.#install);
    const state = readState(observed.secret);
    const pair = choosePair(state?.current, supplied, host, now);
    const save = async (value: CredentialState) =>
      void (await this.#runtime.cluster.update(Secret, writeState(observed.secret, value)));

    if (!state) {
      // Configurations that were applied by hand go on calling the replicas until ours take over.
      const isUpgrade = observed.configurations.some(({ manual }) => isActive(manual));
      const current = {
        secret: isUpgrade ? NO_SECRET : makeSecret(),
        ...(pair ?? (await issueCertificate(host, now))),
      };
      return save({ version: 1, current, rotatedAt: now, replicas: digestReplicas(replicas) });
    }

    // One configuration that the API server refuses must not hold back the other.
    const results = observed.configurations.map((stored) => this.#publish(stored, state, observed));
    await Promise.allSettled(results);
    const isPublished = (await Promise.all(results)).every(Boolean);

    const input = { now, replicas, isPublished, needsCertificate: pair?.cert !== state.current.cert };
    const step = planRotation(state, input);
    if (step?.type === "advance") await save(step.state);
    if (step?.type === "begin") {
      const next = { secret: makeSecret(), ...(pair ?? (await issueCertificate(host, now))) };
      await save(beginRotation(state, next, input));
      this.#runtime.log.info("rotating the webhook's credentials", { reason: step.reason });
    }
  }

  async #observe(): Promise<Observed> {
    const caches = this.#caches;
    const [secret, supplied, reportMap, pods, knativeService, configurations] = await Promise.all([
      readOne(caches.credentials),
      readOne(caches.supplied),
      readOne(caches.reports),
      caches.pods.read(),
      caches.knativeService && readOne(caches.knativeService),
      Promise.all(
        caches.configurations.map(async ({ phase, own, manual }) => ({
          phase,
          own: await readOne(own),
          manual: await readOne(manual),
        })),
      ),
    ]);
    const names = installNames(this.#options.name);
    if (!secret) throw new Error(`the Secret ${names.credentials} is missing; apply the install again`);
    if (!reportMap) throw new Error(`the ConfigMap ${names.reports} is missing; apply the install again`);

    const reports = readReports(reportMap);
    const gone = [...reports.keys()].filter((name) => !pods.some(({ metadata }) => metadata.name === name));
    if (gone.length > 0) {
      const data = Object.fromEntries(gone.map((name) => [name, null]));
      await this.#runtime.cluster.patch(ConfigMap, reportMap.metadata, { data });
    }
    const replicas = pods.flatMap((pod) => {
      const ready = findReady(pod);
      if (!ready) return [];
      const { uid, name, labels } = pod.metadata;
      const since = ready.lastTransitionTime ?? "";
      const server: Server = labels?.[KNATIVE_POD_LABEL] ? "knative" : "deployment";
      return { id: `${uid} ${since}`, readySince: Date.parse(since) || 0, report: reports.get(name), server };
    });
    const now = this.#runtime.clock.now();
    // Knative gives a Service its route and its certificate only after its Pods are ready.
    const isRouted = !caches.knativeService || findReady(knativeService) !== undefined;
    const reachable = replicas.filter(
      ({ server, readySince }) => isRouted && server === this.#options.server && now - readySince >= ENDPOINT_DELAY_MS,
    );
    const suppliedPair = readSupplied(supplied, serviceHost(this.#install), now);
    return { now, secret, supplied: suppliedPair, replicas, reachable, configurations };
  }

  /** Writes one phase's configurations. Resolves to whether nothing there names an earlier secret any more. */
  async #publish(
    { phase, own, manual }: StoredConfigurations,
    state: CredentialState,
    { reachable }: Observed,
  ): Promise<boolean> {
    const hasSecret = publishedSecret(state) !== NO_SECRET;
    const isServed = reachable.some((replica) => isUpToDate(replica, state));
    // Once registered, a webhook stays so while its replicas are down, and its failurePolicy decides.
    const mayRegister = hasSecret && (isServed || listEntries(own).length > 0);
    const isInCharge = own !== undefined && (mayRegister || isDisabled(own));

    if (isInCharge) {
      const { clusterDomain, servicePort, excludedNamespaces } = this.#options;
      // After a change of server, the calls go to the old one until the new one can answer.
      const server = (isServed ? undefined : findServer(own)) ?? this.#options.server;
      const clientConfig = buildClientConfig(
        { install: this.#install, server, clusterDomain, servicePort, state },
        own,
        manual,
      );
      const webhooks = isDisabled(own) ? [] : await this.#buildWebhooks(phase, { clientConfig, excludedNamespaces });
      if (!equalJson(webhooks, listEntries(own))) await this.#write(phase, { ...own, webhooks });
    }
    if (!isActive(manual)) return true;
    // The manual configuration ends only after ours has begun, unless the replicas would refuse its calls anyway.
    if (!isInCharge && state.current.secret === NO_SECRET) return false;
    await this.#write(phase, supersede(manual));
    return true;
  }

  async #buildWebhooks(phase: Phase, options: ConfigurationOptions) {
    const { name, webhook } = this.#options;
    const lists = await Promise.all(this.#caches.policies.map((cache) => ifServed(cache.read())));
    const policies = lists.flatMap((list) => list ?? []);
    const entries = webhook.registrations
      .filter((entry) => entry.phase === phase)
      .map(async (entry) =>
        buildEntries(name, webhook, entry, (await webhook.narrow?.(entry, policies)) ?? [entry], options),
      );
    return (await Promise.all(entries)).flat();
  }

  async #write(phase: Phase, configuration: KubeObject): Promise<void> {
    const { cluster, log } = this.#runtime;
    try {
      await cluster.update(CONFIGURATION_KINDS[phase], configuration);
    } catch (error) {
      if (hasStatus(error, 409)) throw error;
      // The API server quotes a value that it refuses, which may be the path.
      throw new Error(`${describeObject(configuration)}: ${messageOf(error).replace(/[0-9a-f]{48}/g, "…")}`);
    }
    log.info("webhook configuration written", { object: describeObject(configuration) });
  }
}
