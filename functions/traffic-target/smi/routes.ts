/** Every version of HTTPRouteGroup and TCPRoute, each read into one shape. */
import * as z from "zod";
import { isJsonObject, isTextMap } from "../../../shared/patch/json.ts";
import { list, optional, underSpec, versionedReader } from "./versions.ts";

// This is not `z.record`, which would skip the key `__proto__`, and with it a limit.
const headerMap = z
  .custom<Record<string, string>>(isTextMap, "expected header names with a string each")
  .transform((map) => Object.entries(map).map(([name, regex]) => ({ name, regex })));

/** SMI's CRD has a list of maps, and its text one plain map. */
const headers = z
  .preprocess((value) => (isJsonObject(value) ? [value] : value), list(headerMap))
  .optional()
  .transform((maps = []) => maps.flat());

const httpMatch = z.strictObject({
  name: z.string(),
  pathRegex: optional(z.string()),
  methods: optional(z.array(z.string())),
  headers,
});

export type HttpMatch = z.output<typeof httpMatch>;

const group = z.strictObject({ matches: list(httpMatch) }).transform(({ matches }) => matches);

export const readRouteGroup = versionedReader<HttpMatch[]>({
  v1alpha1: group,
  v1alpha2: group,
  v1alpha3: underSpec(group),
  v1alpha4: underSpec(group),
});

const withoutPorts = z.strictObject({ spec: optional(z.strictObject({})) }).transform(() => []);
const tcpMatch = z.strictObject({ name: optional(z.string()), ports: list(z.int()) });

/** The route's ports. SMI defines an empty list as every port. */
export const readTcpRoute = versionedReader<number[]>({
  v1alpha1: withoutPorts,
  v1alpha2: withoutPorts,
  v1alpha3: withoutPorts,
  v1alpha4: z
    .strictObject({ spec: optional(z.strictObject({ matches: optional(tcpMatch) })) })
    .transform(({ spec }) => spec?.matches?.ports ?? []),
});
