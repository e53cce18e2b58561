/** How Envoy routes, and what Istio and Envoy make of a gateway's EnvoyFilters. It shares no code with the function. */
import { byAge } from "../../shared/cluster/object.ts";

export interface EnvoyRoute {
  virtualHost: string;
  name: string;
}

export const nameInEnvoy = ({ metadata, spec }, index: number): string =>
  spec.rules[index].name ?? [metadata.namespace, metadata.name, index].join(".");

export const under = (host: string, pattern = "*") =>
  host === pattern || (pattern[0] === "*" && host.endsWith(pattern.slice(1)));

/** Whether a more specific listener of the same port takes the hostname that a route declares. */
export const isTaken = (declared: string, { port, hostname = "*" }, listeners) =>
  listeners.some(
    (other) =>
      other.port === port &&
      (other.hostname ?? "*") !== hostname &&
      under(other.hostname ?? "*", hostname) &&
      under(declared, other.hostname),
  );

/** Envoy cuts the port at the last colon. */
export const hostnameOf = ({ host }): string => host.toLowerCase().replace(/:[^:]*$/, "");

export function fits({ path: { type, value }, method, headers = [], queryParams = [] }, request): boolean {
  const [path, query] = request.path.split("?");
  const stem = value.replace(/\/$/, "");
  const byType = {
    Exact: () => path === value,
    PathPrefix: () => path === stem || path.startsWith(`${stem}/`),
    RegularExpression: () => new RegExp(`^(?:${value})$`).test(path),
  };
  return (
    byType[type]() &&
    (method ?? request.method) === request.method &&
    headers.every((header) => request.headers[header.name.toLowerCase()] === header.value) &&
    queryParams.every((parameter) => new URLSearchParams(query).get(parameter.name) === parameter.value)
  );
}

export function rank({ path: { type, value }, method, headers, queryParams }): number {
  const kind = { Exact: 3, PathPrefix: 2, RegularExpression: 1 }[type];
  return (
    kind * 1e6 + value.replace(/\/$/, "").length * 1e3 + (method ? 4 : 0) + (headers ? 2 : 0) + (queryParams ? 1 : 0)
  );
}

/** The route that a gateway chooses: the most specific hostname, then the most specific match, then the oldest route. */
export function router(objects, gateway: string) {
  const keyOf = ({ namespace, name }) => `${namespace}/${name}`;
  const { listeners = [] } =
    objects.find(({ kind, metadata }) => kind === "Gateway" && keyOf(metadata) === gateway)?.spec ?? {};
  const isOn =
    (listener) =>
    ({ parentRef, conditions }) =>
      keyOf(parentRef) === gateway &&
      (parentRef.sectionName ?? listener.name) === listener.name &&
      conditions[0].status === "True";
  const routes = objects.filter(({ kind, spec }) => kind === "HTTPRoute" && Array.isArray(spec.rules)).sort(byAge);
  const served = routes.flatMap((route) =>
    listeners
      .filter((listener) => route.status?.parents.some(isOn(listener)))
      .flatMap(({ port, hostname = "*" }) =>
        (route.spec.hostnames?.length ? route.spec.hostnames : ["*"])
          .filter((own) => !isTaken(own, { port, hostname }, listeners))
          .flatMap((own) => (under(own, hostname) ? own : under(hostname, own) ? hostname : []))
          .map((name) => ({ route, port, name })),
      ),
  );
  return (request): EnvoyRoute | undefined => {
    const host = hostnameOf(request);
    const near = served.filter(({ port, name }) => port === request.port && under(host, name));
    const nearest = near.find(({ name }) => name === host) ?? near.toSorted((a, b) => b.name.length - a.name.length)[0];
    const [winner] = near
      .filter(({ name }) => name === nearest.name)
      .flatMap(({ route }) =>
        route.spec.rules.flatMap(({ matches }, index) => matches.map((match) => ({ route, index, match }))),
      )
      .filter(({ match }) => match.path && fits(match, request))
      .sort((a, b) => rank(b.match) - rank(a.match));
    return winner && { virtualHost: `${nearest.name}:${nearest.port}`, name: nameInEnvoy(winner.route, winner.index) };
  };
}

const shadowKey = (prefix: string) => `experimental.envoy.filters.http.rbac[${prefix}shadow_effective_policy_id]`;
export const NO_METADATA = { [shadowKey("meshwright_")]: null };

/** For a request on a route: whether an inserted filter denies it, the metadata that it sets, and Authorino's key. */
export function envoyFilters(objects, gateway: string) {
  const patches = objects
    .filter(({ kind, metadata, spec }) => {
      const isAimed = spec?.targetRefs?.some(({ name }) => `${metadata.namespace}/${name}` === gateway);
      return kind === "EnvoyFilter" && isAimed && !metadata.labels?.["istio.io/rev"];
    })
    .sort(byAge)
    .flatMap(({ spec }) => spec.configPatches);
  const inserted = patches.findLast(({ applyTo }) => applyTo === "HTTP_FILTER")?.patch.value?.name;

  return ({ virtualHost, name }: EnvoyRoute, request) => {
    const merged = patches
      .filter(({ match }) => Bun.deepEquals(match.routeConfiguration?.vhost, { name: virtualHost, route: { name } }))
      .map(({ patch }) => patch.value.typed_per_filter_config);
    const configs = Object.assign({}, ...merged);
    const { rules, shadow_rules, shadow_rules_stat_prefix } = configs[inserted]?.rbac ?? {};
    const matching = ({ policies = {} } = {}) =>
      Object.keys(policies).find((id) => policies[id].permissions.some((each) => permits(each, request)));
    const id = matching(shadow_rules);
    return {
      denied: rules !== undefined && !matching(rules),
      metadata: { ...NO_METADATA, ...(id && { [shadowKey(shadow_rules_stat_prefix)]: id }) },
      lookup: configs["envoy.filters.http.ext_authz"]?.check_settings.context_extensions.host,
    };
  };
}

export function permits({ any, and_rules, or_rules, not_rule, url_path, header }, request): boolean {
  if (and_rules) return and_rules.rules.every((each) => permits(each, request));
  if (or_rules) return or_rules.rules.some((each) => permits(each, request));
  if (not_rule) return !permits(not_rule, request);
  if (url_path) return accepts(url_path.path, request.path.split("?")[0]);
  const headers = { ...request.headers, ":method": request.method, ":path": request.path };
  return header ? header.name in headers && accepts(header.string_match, headers[header.name]) : any;
}

function accepts({ exact, prefix, safe_regex }, text: string): boolean {
  if (safe_regex) return new RegExp(`^(?:${safe_regex.regex})$`).test(text);
  return prefix ? text.startsWith(prefix) : text === exact;
}
