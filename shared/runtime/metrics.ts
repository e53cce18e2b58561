/** Prometheus instruments. No label may take its value from an object's name, so that series stay bounded. */
import { Counter, Gauge, Histogram, Registry } from "./prom-client.ts";

export function createMetrics() {
  const registry = new Registry();
  const describe = <Label extends string>(name: string, help: string, labelNames: Label[]) => ({
    name: `meshwright_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const instruments = {
    events: new Counter(describe("events_total", "CloudEvents taken, by outcome.", ["function", "outcome"])),
    passes: new Counter(describe("passes_total", "Passes of observe, plan and write.", ["reconciler", "extent"])),
    writes: new Counter(describe("writes_total", "Writes sent, by outcome.", ["reconciler", "kind", "outcome"])),
    findings: new Counter(describe("findings_total", "Findings recorded as Events.", ["reconciler", "reason"])),
    lastSweep: new Gauge(
      describe("last_sweep_timestamp_seconds", "When the last complete sweep ended.", ["reconciler"]),
    ),
    stuckScopes: new Gauge(
      describe("sweep_stuck_scopes", "Scopes that failed or ran out of time in the last sweep.", ["reconciler"]),
    ),
    reviewSeconds: new Histogram({
      ...describe("review_duration_seconds", "Time to answer a review.", ["function", "phase", "outcome"]),
      buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 10],
    }),
    lastRegistration: new Gauge(
      describe("last_registration_timestamp_seconds", "When a registrar last completed a pass.", ["function"]),
    ),
    tokenExpiry: new Gauge(describe("token_expiry_timestamp_seconds", "When the first stored token expires.", [])),
    refusedSenders: new Counter(describe("refused_senders_total", "Posts whose sender was not accepted.", ["status"])),
  };

  /** Starts the series that alerts read at zero: a rule sees neither an absent series nor the step that creates one. */
  function begin(functionName: string, reconcilers: readonly { name: string }[]): void {
    instruments.events.inc({ function: functionName, outcome: "failed" }, 0);
    for (const { name } of reconcilers) instruments.lastSweep.inc({ reconciler: name }, 0);
  }

  return { registry, ...instruments, begin };
}

export type Metrics = ReturnType<typeof createMetrics>;
