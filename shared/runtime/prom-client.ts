/** The parts of prom-client that we use. Its index also loads `node:cluster` and OpenTelemetry, which slows every start. */
import type * as prom from "prom-client";
import counter from "prom-client/lib/counter.js";
import gauge from "prom-client/lib/gauge.js";
import histogram from "prom-client/lib/histogram.js";
import registry from "prom-client/lib/registry.js";

export const Counter = counter as typeof prom.Counter;
export const Gauge = gauge as typeof prom.Gauge;
export const Histogram = histogram as typeof prom.Histogram;
export const Registry = registry as typeof prom.Registry;
