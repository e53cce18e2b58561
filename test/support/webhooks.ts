/** Serves an app's webhooks over TLS on loopback, registered on a real API server with all that they declare. */
import { randomUUID } from "node:crypto";
import { CONFIGURATION_KINDS, webhookConfigurations } from "../../shared/admission/configuration.ts";
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import { PHASES } from "../../shared/admission/request.ts";
import type { MeshFunction } from "../../shared/app/function.ts";
import type { Fetch } from "../../shared/app/server/listen.ts";
import { isKind, typeMeta } from "../../shared/cluster/kind.ts";
import type { Env } from "../../shared/runtime/settings.ts";
import type { Live } from "./live.ts";
import { createAuthority } from "./tls.ts";

const EFFECT_DEADLINE_MS = 60_000;

export interface ServedWebhooks {
  url: string;
  /** Unregisters them, waits until that has taken effect, and stops the server. */
  close(): Promise<void>;
  /** Only stops the server. For a suite's `afterAll`, which runs once the API server is gone. */
  stop(): Promise<void>;
}

/**
 * Resolves once the API server calls them.
 *
 * @example
 * const served = await serveWebhooks(live, createApp([trafficTarget], { cluster: live.cluster }));
 */
export async function serveWebhooks(
  live: Live,
  app: { fetch: Fetch; functions: readonly MeshFunction[] },
  env: Env = {},
): Promise<ServedWebhooks> {
  // As a replica does. It also has the harness make its account while no webhook can hold that up.
  await Promise.all(app.functions.map((meshFunction) => meshFunction.prepare?.()));
  const { ca, issue } = createAuthority();
  const probed = new Set<string>();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: issue(),
    idleTimeout: 120,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (!pathname.startsWith("/probe/")) return app.fetch(request);
      probed.add(pathname);
      const { apiVersion, kind, request: review } = await request.json();
      return Response.json({ apiVersion, kind, response: { uid: review.uid, allowed: true } });
    },
  });
  const url = `https://127.0.0.1:${server.port}`;
  const caBundle = Buffer.from(ca).toString("base64");
  const options = { clientConfig: { url, caBundle }, excludedNamespaces: excludedNamespaces(env) };
  const configurations = app.functions.flatMap(({ name, webhook }) =>
    webhook ? webhookConfigurations(name, webhook, options) : [],
  );

  // The API server takes in a phase's configurations in the order written, so a probe written last vouches for all.
  const probe = `probe-${randomUUID()}`;
  const byPhase = PHASES.map((phase) => {
    const kind = CONFIGURATION_KINDS[phase];
    const entry = probeEntry(probe, { url: `${url}/probe/${phase}`, caBundle });
    const last = { ...typeMeta(kind), metadata: { name: probe }, webhooks: [entry] };
    return { kind, objects: [...configurations.filter((object) => isKind(object, kind)), last] };
  });

  async function untilProbesCalled(count: number): Promise<void> {
    const object = { apiVersion: "v1", kind: "PodTemplate", metadata: { name: probe, labels: { [probe]: "" } } };
    const template = { spec: { containers: [{ name: "probe", image: "probe" }] } };
    const deadline = Date.now() + EFFECT_DEADLINE_MS;
    do {
      if (Date.now() > deadline) throw new Error("the webhook configurations did not take effect");
      probed.clear();
      const dryRun = ["create", "--raw", "/api/v1/namespaces/kube-system/podtemplates?dryRun=All", "-f", "-"];
      await live.kubectl(dryRun, JSON.stringify({ ...object, template }));
    } while (probed.size !== count);
  }

  for (const { kind, objects } of byPhase) for (const object of objects) await live.cluster.create(kind, object);
  await untilProbesCalled(PHASES.length);
  return {
    url,
    stop: () => server.stop(true),
    async close() {
      try {
        for (const { kind, objects } of byPhase)
          for (const { metadata } of objects) await live.cluster.delete(kind, metadata);
        await untilProbesCalled(0);
      } finally {
        await server.stop(true);
      }
    },
  };
}

function probeEntry(label: string, clientConfig: { url: string; caBundle: string }) {
  return {
    name: "probe.test.meshwright.io",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig,
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["podtemplates"], operations: ["CREATE"] }],
    objectSelector: { matchLabels: { [label]: "" } },
  };
}
