/** Policies and objects in few words, and the real app to put them through. */
import { afterEach, expect } from "bun:test";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { ask, patched, reviewOf } from "../admission/support.ts";
import { ManualClock } from "../support/clock.ts";
import { Harness } from "../support/harness.ts";

export const OPT_IN = { "kinitiras.kcloudlabs.io/webhook": "enabled" };
export const MUTATE = "/override-policy/mutate";
export const VALIDATE = "/override-policy/validate";

const apiVersion = "policy.kcloudlabs.io/v1alpha1";
const asRule = (rule) => (rule.overriders ? rule : { overriders: rule });

/** Each rule is a whole one, or only its overriders. */
export function cop(name: string, rules, resourceSelectors?) {
  const spec = { ...(resourceSelectors && { resourceSelectors }), overrideRules: rules.map(asRule) };
  return { apiVersion, kind: "ClusterOverridePolicy", metadata: { name }, spec };
}

export function op(name: string, rules, resourceSelectors?, namespace = "shop") {
  return { ...cop(name, rules, resourceSelectors), kind: "OverridePolicy", metadata: { name, namespace } };
}

export function cvp(name: string, validateRules, resourceSelectors?) {
  const spec = { ...(resourceSelectors && { resourceSelectors }), validateRules };
  return { apiVersion, kind: "ClusterValidatePolicy", metadata: { name }, spec };
}

export const condition = (fields) => ({ template: { type: "condition", condition: { message: "no", ...fields } } });
export const current = (path: string) => ({ from: "current", path });
export const add = (path: string, value: unknown) => ({ plaintext: [{ op: "add", path, value }] });
export const annotate = (key: string, value: string) => add(`/metadata/annotations/${key}`, value);
export const copy = (valueRef) => ({ template: { type: "annotations", operation: "add", path: "copied", valueRef } });

export function pod(spec = {}, metadata = {}) {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: "shop", name: "web", ...metadata },
    spec: { containers: [{ name: "app", image: "web:1" }], ...spec },
  };
}

export function deployment(podSpec = {}, metadata = {}) {
  const template = { metadata: { labels: { app: "web" } }, spec: pod(podSpec).spec };
  const spec = { replicas: 3, selector: { matchLabels: { app: "web" } }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: pod({}, metadata).metadata, spec };
}

export function cronJob(podSpec = {}) {
  const spec = { jobTemplate: { spec: { template: { spec: pod(podSpec).spec } } } };
  return { apiVersion: "batch/v1", kind: "CronJob", metadata: pod().metadata, spec };
}

export const namespace = (name: string, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, ...metadata },
});

export const withResources = (resources) => ({ containers: [{ name: "app", image: "web:1", resources }] });
export const updateOf = (oldObject) => ({ operation: "UPDATE", oldObject });
export const deletionOf = (oldObject) => ({ operation: "DELETE", object: null, oldObject });

/** The objects are stored as they are, as policies that predate admission would be. */
export class Webhooks extends Harness {
  constructor(stored = [], env = {}, options = {}) {
    const clock = new ManualClock();
    const cluster = new MemoryCluster({ clock });
    cluster.load(stored);
    super([overridePolicy], { cluster, clock, env, ...options });
  }

  mutate(object, request = {}) {
    return ask(this.app, MUTATE, reviewOf(object, request));
  }

  validate(object, request = {}) {
    return ask(this.app, VALIDATE, reviewOf(object, request));
  }

  /** What the API server would go on with. */
  async overridden(object, request = {}) {
    const response = await this.mutate(object, request);
    expect(response.status).toBeUndefined();
    // As on the wire, where no two fields share a value.
    return patched(JSON.parse(JSON.stringify(object)), response.patch ?? []);
  }
}

/** Call it once in a file. What the result opens is closed after each test. */
export function webhooksOfThisFile() {
  const opened: Webhooks[] = [];
  afterEach(() => Promise.all(opened.splice(0).map(({ app }) => app.close())));
  return (stored = [], env = {}, options = {}) => {
    opened.push(new Webhooks(stored, env, options));
    return opened.at(-1);
  };
}

/** A service on loopback, which records what it is asked. */
export function mockService(answer: (request: Request) => Response) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const { method, headers } = request;
      requests.push({ method, path: pathname + search, headers: headers.toJSON(), body: await request.text() });
      return answer(request);
    },
  });
  const { origin } = server.url;
  const env = { MESHWRIGHT_HTTP_ALLOW: origin };
  return { origin, env, requests, [Symbol.asyncDispose]: () => server.stop(true) };
}
