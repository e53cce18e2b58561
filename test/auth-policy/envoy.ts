/** How Envoy routes, and what Istio and Envoy make of a gateway's EnvoyFilters. It shares no code with the function. */
import { byAge } from "../../shared/cluster/object.ts";

export interface EnvoyRoute {
  virtualHost: string;
  name: string;
  /** The name of the cluster that it sends requests to, if any. */
  cluster?: string;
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

export function toEnvoyRoute(virtualHost: string, route, index: number): EnvoyRoute {
  const [backend] = route.spec.rules[index].backendRefs ?? [];
  const cluster = backend && `outbound|${backend.port}||${backend.name}.${route.metadata.namespace}.svc.cluster.local`;
  return { virtualHost, name: nameInEnvoy(route, index), cluster };
}

const isCatchAll = ({ match }) =>
  ["PathPrefix /", "RegularExpression .*"].includes(`${match.path.type} ${match.path.value}`) &&
  !(match.method || match.headers || match.queryParams);

/**
 * The route that a gateway chooses, with the HTTPRoute and the index of its rule. The most specific hostname wins. Routes
 * that declare one hostname are ranked together, in groups that are tried in turn, and catch-alls come last.
 */
export function router(objects, gateway: string) {
  const keyOf = ({ namespace, name }, home = namespace) => `${namespace ?? home}/${name}`;
  const { listeners = [] } =
    objects.find(({ kind, metadata }) => kind === "Gateway" && keyOf(metadata) === gateway)?.spec ?? {};
  const isOn = ({ metadata, spec, status }, listener) => {
    const namesListener = (parent) =>
      keyOf(parent, metadata.namespace) === gateway && (parent.sectionName ?? listener.name) === listener.name;
    const isRefusal = ({ parentRef, conditions }) => namesListener(parentRef) && conditions[0].status === "False";
    return spec.parentRefs.some(namesListener) && !status?.parents.some(isRefusal);
  };
  const routes = objects.filter(({ kind, spec }) => kind === "HTTPRoute" && Array.isArray(spec.rules)).sort(byAge);
  const served = routes.flatMap((route) =>
    listeners
      .filter((listener) => isOn(route, listener))
      .flatMap(({ port, hostname = "*" }) =>
        (route.spec.hostnames?.length ? route.spec.hostnames : ["*"])
          .filter((declared) => !isTaken(declared, { port, hostname }, listeners))
          .flatMap((declared) => {
            const name = under(declared, hostname) ? declared : under(hostname, declared) && hostname;
            return name ? { route, port, declared, name } : [];
          }),
      ),
  );

  const tables = new Map();
  function listEntries(hostname: string, port: number) {
    const groups = Map.groupBy(
      served.filter((each) => each.name === hostname && each.port === port),
      ({ declared }) => declared,
    );
    const orderOf = ([{ route, declared }]) =>
      [gateway.startsWith(`${route.metadata.namespace}/`) ? 0 : 1, route.metadata.creationTimestamp, declared].join();
    const entries = [...groups.values()]
      .sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1))
      .flatMap((group) => {
        const sorted = [...new Set(group.map(({ route }) => route))]
          .flatMap((route) =>
            route.spec.rules.flatMap(({ matches }, index) =>
              (matches?.length ? matches : [{}]).map((match) => ({ route, index, match: { path: ROOT, ...match } })),
            ),
          )
          .sort((a, b) => rank(b.match) - rank(a.match));
        return sorted.slice(0, sorted.findIndex(isCatchAll) + 1 || undefined);
      });
    return [...entries.filter((each) => !isCatchAll(each)), ...entries.filter(isCatchAll)];
  }

  return (request) => {
    const host = hostnameOf(request);
    const near = served.filter(({ port, name }) => port === request.port && under(host, name));
    const nearest = near.find(({ name }) => name === host) ?? near.toSorted((a, b) => b.name.length - a.name.length)[0];
    if (!nearest) return undefined;
    const virtualHost = `${nearest.name}:${nearest.port}`;
    if (!tables.has(virtualHost)) tables.set(virtualHost, listEntries(nearest.name, nearest.port));
    const winner = tables.get(virtualHost).find(({ match }) => fits(match, request));
    return winner && { ...winner, ...toEnvoyRoute(virtualHost, winner.route, winner.index) };
  };
}

const ROOT = { type: "PathPrefix", value: "/" };
const metadataKey = (filter: string, key: string) => `experimental.envoy.filters.${filter}.rbac[${key}]`;
const TAG = metadataKey("http", "meshwright_shadow_effective_policy_id");
const NO_METADATA = {
  [TAG]: null,
  [metadataKey("http", "istio_ext_authz_shadow_effective_policy_id")]: null,
  [metadataKey("network", "istio_ext_authz_shadow_engine_result")]: null,
};

/** For a request on a route: whether an inserted filter denies it, the metadata that it sets, and Authorino's key. */
export function envoyFilters(objects, gateway: string) {
  const patches = objects
    .filter(({ kind, metadata, spec }) => {
      const name =
        spec?.targetRefs?.[0].name ?? spec?.workloadSelector?.labels["gateway.networking.k8s.io/gateway-name"];
      return (
        kind === "EnvoyFilter" && `${metadata.namespace}/${name}` === gateway && !metadata.labels?.["istio.io/rev"]
      );
    })
    .sort((a, b) => (a.spec.priority ?? 0) - (b.spec.priority ?? 0) || byAge(a, b))
    .flatMap(({ spec }) => spec.configPatches);
  const inserted = patches.flatMap(({ applyTo, patch }) => (applyTo === "HTTP_FILTER" && patch.value) || []);
  const byRoute = Map.groupBy(patches, ({ match }) => {
    const { name, route } = match.routeConfiguration?.vhost ?? {};
    return `${name} ${route?.name}`;
  });

  return ({ virtualHost, name, cluster }: EnvoyRoute, request) => {
    const merged = byRoute.get(`${virtualHost} ${name}`)?.map(({ patch }) => patch.value.typed_per_filter_config);
    const configs = Object.assign({}, ...(merged ?? []));
    const results = {};
    const matching = ({ policies = {} } = {}) =>
      Object.keys(policies)
        .sort()
        .find((id) => {
          const { permissions, condition } = policies[id];
          return (
            permissions.some((each) => permits(each, { ...request, results })) &&
            holds(condition, cluster, request.path)
          );
        });
    /** Returns whether the filter of that name lets the request go on. */
    function run(filterName: string): boolean {
      const base = inserted.findLast((filter) => filter.name === filterName)?.typed_config;
      const { rules, shadow_rules } = (base && (configs[filterName] ? configs[filterName].rbac : base)) ?? {};
      const [enforced, shadow] = [matching(rules), matching(shadow_rules)];
      if (base?.rules_stat_prefix) results[`${base.rules_stat_prefix}enforced_effective_policy_id`] = enforced;
      if (base?.shadow_rules_stat_prefix)
        results[`${base.shadow_rules_stat_prefix}shadow_effective_policy_id`] = shadow;
      return rules === undefined || enforced !== undefined;
    }
    const denied = !run("meshwright.route") || !run("meshwright.recheck");
    return {
      denied,
      metadata: { ...NO_METADATA, [TAG]: results.meshwright_shadow_effective_policy_id ?? null },
      lookup: configs["envoy.filters.http.ext_authz"]?.check_settings.context_extensions.host,
    };
  };
}

function holds(condition, cluster: string | undefined, path = ""): boolean {
  if (!condition) return true;
  const { args, function: name } = condition.call_expr;
  if (name === "_||_") return args.some((each) => holds(each, cluster, path));
  if (name === "!_") return !holds(args[0], cluster, path);
  if (name === "_==_" && args[0].select_expr.field === "url_path") return path === args[1].const_expr.string_value;
  return cluster?.startsWith(args[0].const_expr.string_value) ?? false;
}

export function permits({ any, and_rules, or_rules, not_rule, url_path, header, sourced_metadata }, request): boolean {
  if (and_rules) return and_rules.rules.every((each) => permits(each, request));
  if (or_rules) return or_rules.rules.some((each) => permits(each, request));
  if (not_rule) return !permits(not_rule, request);
  if (sourced_metadata) {
    // No route here comes from a VirtualService, so only the metadata of the request can match.
    const { path, value } = sourced_metadata.metadata_matcher;
    const text = sourced_metadata.metadata_source ? undefined : request.results[path[0].key];
    return text !== undefined && accepts(value.string_match, text);
  }
  if (url_path) return accepts(url_path.path, request.path.split("?")[0]);
  const headers = { ...request.headers, ":method": request.method, ":path": request.path, ":authority": request.host };
  return header ? header.name in headers && accepts(header.string_match, headers[header.name]) : any;
}

function accepts({ exact, prefix, safe_regex }, text: string): boolean {
  if (safe_regex) return new RegExp(`^(?:${safe_regex.regex})$`).test(text);
  return prefix ? text.startsWith(prefix) : text === exact;
}
