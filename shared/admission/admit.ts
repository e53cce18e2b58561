/** Admission without an API server, for `render` and `dev`: what one would do, given the webhooks' configurations. */
import { compareText, type KubeObject } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { ReviewDependencies } from "./context.ts";
import { beforeTimeout } from "./deadline.ts";
import { AppliedDefaults, withDefaults } from "./defaults.ts";
import { Denial } from "./denial.ts";
import { WebhookFailure } from "./failure.ts";
import { type Handler, handlersOfEntry } from "./handler.ts";
import { excludedNamespaces, type MatchContext, matchRegistration } from "./matching.ts";
import type { Registration } from "./registration.ts";
import { PHASES, type Phase } from "./request.ts";
import { review } from "./review.ts";
import { describeWrite, requestFor, type SimulatedWrite, storable } from "./simulated-request.ts";
import type { Webhook } from "./webhook.ts";

/**
 * A webhook's own timeout is meant for a server that has started up. Here a review may first have to load CUE, on a busy
 * build machine, and that must not decide the verdict.
 */
const TIMEOUT_SECONDS = 60;

export interface AdmissionInput extends SimulatedWrite {
  /** Those of the Namespace that the object is in. */
  namespaceLabels?: Record<string, string>;
}

export interface AdmitOptions {
  /** From `excludedNamespaces(env)`. By default, those that are always excluded. */
  excludedNamespaces?: readonly string[];
  /** Disregards the configurations' selectors. The excluded namespaces stay excluded. */
  ungated?: boolean;
  trace?: boolean;
}

interface Notes {
  warnings: string[];
  trace: string[];
  /** The functions whose selectors kept the object from a handler that would have changed or denied it. */
  gated: string[];
}

export type Admission = Notes &
  (
    | { allowed: true; object: KubeObject }
    | { allowed: false; denial: { webhook: string; code: number; message: string } }
  );

/** Every mutating webhook in order of name, and then every validating one. The given objects are not changed. */
export async function admit(
  functions: readonly { name: string; webhook?: Webhook }[],
  runtime: Runtime,
  write: AdmissionInput,
  options: AdmitOptions = {},
): Promise<Admission> {
  const run = new AdmissionRun(runtime, write, options);
  const inOrder = functions.toSorted((a, b) => compareText(a.name, b.name));
  for (const phase of PHASES) {
    for (const { name, webhook } of inOrder) {
      const denial = webhook && (await run.visit(name, webhook, phase));
      if (!denial) continue;
      return { ...run.notes(), allowed: false, denial: { webhook: name, code: denial.code, message: denial.message } };
    }
  }
  return { ...run.notes(), allowed: true, object: run.object() };
}

class AdmissionRun {
  readonly #runtime: Runtime;
  readonly #options: AdmitOptions;
  readonly #matching: MatchContext;
  readonly #warnings = new Set<string>();
  readonly #gated = new Set<string>();
  readonly #trace: string[] = [];
  readonly #defaults = new AppliedDefaults();
  #write: AdmissionInput;

  constructor(runtime: Runtime, write: AdmissionInput, options: AdmitOptions) {
    this.#runtime = runtime;
    const { object, oldObject } = write;
    this.#write = {
      ...write,
      object: this.#defaults.apply(object, { plugins: true }),
      oldObject: oldObject && withDefaults(oldObject),
    };
    this.#options = options;
    this.#matching = {
      excludedNamespaces: options.excludedNamespaces ?? excludedNamespaces({}, runtime.settings),
      namespaceLabels: write.namespaceLabels,
    };
  }

  /** The given object with the mutations, and without the defaults that the webhooks were shown. */
  object(): KubeObject {
    return this.#defaults.undo(this.#write.object);
  }

  notes(): Notes {
    return { warnings: [...this.#warnings], trace: this.#trace, gated: [...this.#gated] };
  }

  /**
   * Calls the webhook once for each of its entries that takes the object as it then is. An entry that only its selectors
   * keep out is then tried too, unless another entry has run its handlers.
   */
  async visit(name: string, webhook: Webhook, phase: Phase): Promise<Denial | undefined> {
    const handlersRun = new Set<Handler>();
    const entryHandlers = (entry: Registration) => handlersOfEntry(webhook.handlers, phase, entry.name);
    const unselected: Registration[] = [];
    for (const entry of webhook.registrations.filter((candidate) => candidate.phase === phase)) {
      const match = matchRegistration(entry, describeWrite(this.#write), this.#matching);
      if (match === "unselected") unselected.push(entry);
      if (match !== "sent") continue;
      for (const handler of entryHandlers(entry)) handlersRun.add(handler);
      const denial = await this.#call(name, webhook, entry);
      if (denial) return denial;
    }

    for (const entry of unselected) {
      if (entryHandlers(entry).every((handler) => handlersRun.has(handler))) continue;
      for (const handler of entryHandlers(entry)) handlersRun.add(handler);
      if (this.#options.ungated) {
        const denial = await this.#call(name, webhook, entry);
        if (denial) return denial;
      } else if (!this.#gated.has(name)) {
        const verdict = await this.#review(webhook, entry);
        if (!(verdict instanceof WebhookFailure) && (verdict.denial || verdict.mutation)) this.#gated.add(name);
      }
    }
    return undefined;
  }

  async #call(name: string, webhook: Webhook, entry: Registration): Promise<Denial | undefined> {
    const trace = this.#options.trace ? (line: string) => void this.#trace.push(line) : undefined;
    const verdict = await this.#review(webhook, entry, trace);
    if (verdict instanceof WebhookFailure) {
      const message = `the webhook of ${name} failed: ${verdict.message}`;
      if (entry.failurePolicy === "Fail") return Denial.ruleError(message);
      this.#warnings.add(message);
      return undefined;
    }
    for (const warning of verdict.warnings) this.#warnings.add(warning);
    if (verdict.mutation) {
      // The API server applies its defaults again after each patch, but runs no admission plugin again.
      const object = this.#defaults.apply(storable(verdict.mutation.object, this.#write.object), { plugins: false });
      this.#write = { ...this.#write, object };
    }
    return verdict.denial;
  }

  async #review(webhook: Webhook, entry: Registration, trace?: ReviewDependencies["trace"]) {
    const runtime = this.#runtime;
    try {
      return await beforeTimeout(runtime.clock, TIMEOUT_SECONDS, (deadline) =>
        review(webhook, entry.phase, { ...requestFor(this.#write), entry: entry.name }, { runtime, deadline, trace }),
      );
    } catch (error) {
      if (error instanceof WebhookFailure) return error;
      throw error;
    }
  }
}
