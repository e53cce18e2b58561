/**
 * A plain model of the data plane, for the configurations that worlds.ts draws. It reads the settled objects and shares
 * no code with the product, so it can catch a mistake that `explain` and `diff` make together.
 *
 * It plays one concrete mesh: rewrites are carried out, authorizers set no headers, and they speak gRPC.
 */
const ORDER = ["deny", "external", "allow"];
const stricter = (a, b) => (ORDER.indexOf(a) < ORDER.indexOf(b) ? a : b);
const ACCOUNT_LABEL = "access.smi-spec.io/service-account";
const TAG = "experimental.envoy.filters.http.rbac[meshwright_shadow_effective_policy_id]";
const SENT = "experimental.envoy.filters.http.rbac[istio_ext_authz_shadow_effective_policy_id]";

const ofKind = (objects, kind) =>
  objects.filter((each) => each.kind === kind).sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
const selects = (selector, labels) => Object.entries(selector ?? {}).every(([key, value]) => labels[key] === value);
const isUnder = (host, pattern = "*") => host === pattern || (pattern[0] === "*" && host.endsWith(pattern.slice(1)));
const specificity = (name = "*") => (name[0] === "*" ? name.length : 1000);
const fullMatch = (regex, text) => text !== undefined && new RegExp(`^(?:${regex})$`).test(text);

/** Returns each verdict that the request can get, whichever pod or gateway takes it. */
export function oracleVerdicts(objects, query): Set<string> {
  return new Set(query.url ? fromOutside(objects, query) : insideMesh(objects, query));
}

function toRequest(method, target, headers, host) {
  const [sentPath, query] = target.split("?");
  return { method, sentPath, path: sentPath.replace(/\/[^/]+\/\.\./, ""), query, headers: headers ?? {}, host };
}

const targetOf = ({ path, query }) => (query === undefined ? path : `${path}?${query}`);

function listPods(objects) {
  return ofKind(objects, "Deployment").map(({ metadata, spec: { template } }) => ({
    name: metadata.name,
    namespace: metadata.namespace,
    account: template.spec.serviceAccountName,
    labels: { ...template.metadata.labels, [ACCOUNT_LABEL]: template.spec.serviceAccountName },
  }));
}

function insideMesh(objects, { from, to, workload, labels, port, method, path = "/", headers }) {
  const [namespace, account] = to.split("/");
  const inNamespace = listPods(objects).filter((pod) => pod.namespace === namespace);
  const named = inNamespace.filter((pod) => pod.name === workload);
  const pods = named.length > 0 ? named : inNamespace.filter((pod) => pod.account === account);
  const principal =
    from === "outside"
      ? undefined
      : from.replace(/^([^/:]+)\/(.*)/, "cluster.local/ns/$1/sa/$2").replace("spiffe://", "");
  const request = { principal, port, ...(method && toRequest(method, path, headers, headers?.host)) };
  const unseen = { namespace, labels: { [ACCOUNT_LABEL]: account, ...labels } };
  return (pods.length > 0 && !labels ? pods : [unseen]).map((pod) => atSidecar(objects, pod, request));
}

function atSidecar(objects, pod, request) {
  const peers = ofKind(objects, "PeerAuthentication");
  const find = (namespace, isWanted) =>
    peers.find((each) => each.metadata.namespace === namespace && isWanted(each.spec))?.spec;
  const own = find(pod.namespace, ({ selector }) => selector && selects(selector.matchLabels, pod.labels));
  const wider = [pod.namespace, "istio-system"].map((namespace) => find(namespace, ({ selector }) => !selector));
  const mode = [own?.portLevelMtls?.[request.port], own?.mtls, ...wider.map((spec) => spec?.mtls)]
    .map((setting) => setting?.mode)
    .find((each) => each && each !== "UNSET");
  if (mode === "STRICT" && !request.principal) return "deny";
  return authorize(objects, pod, mode === "DISABLE" ? { ...request, principal: undefined } : request);
}

function appliesTo({ metadata, spec = {} }, pod) {
  const targets = spec.targetRefs?.map(({ name }) => name);
  if (targets)
    return (
      metadata.namespace === pod.namespace && targets.includes(pod.labels["gateway.networking.k8s.io/gateway-name"])
    );
  const selector = spec.selector?.matchLabels ?? spec.workloadSelector?.labels;
  return [pod.namespace, "istio-system"].includes(metadata.namespace) && selects(selector, pod.labels);
}

function authorize(objects, pod, request) {
  const policies = ofKind(objects, "AuthorizationPolicy").filter((policy) => appliesTo(policy, pod));
  const ofAction = (action) => policies.filter(({ spec }) => (spec?.action ?? "ALLOW") === action);
  const matches = (action, seen = request) =>
    ofAction(action).some(({ metadata, spec }) =>
      spec?.rules?.some((rule) => ruleMatches(rule, action, metadata.namespace, seen)),
    );

  const afterCustom = {
    ...request,
    metadata: { ...request.metadata, [SENT]: matches("CUSTOM") ? "istio-ext-authz-1" : undefined },
  };
  if (matches("DENY", afterCustom) || (ofAction("ALLOW").length > 0 && !matches("ALLOW"))) return "deny";
  if (!matches("CUSTOM")) return "allow";
  const providers = new Set(ofAction("CUSTOM").map(({ spec }) => spec.provider.name));
  if (providers.size > 1) return "deny";
  return providers.has("kuadrant-authorization") && request.method ? askAuthorino(objects, request) : "external";
}

function starMatches(pattern, text) {
  if (text === undefined) return false;
  if (pattern[0] === "*") return text.endsWith(pattern.slice(1));
  return pattern.at(-1) === "*" ? text.startsWith(pattern.slice(0, -1)) : text === pattern;
}

const TESTS = {
  principals: (value, { principal }) => starMatches(value, principal),
  namespaces: (value, { principal }) => fullMatch(`.*/ns/${value.replace("*", ".*")}/.*`, principal),
  serviceAccounts: (value, { principal = "" }, home) =>
    principal.endsWith(`/ns/${(value.includes("/") ? value : `${home}/${value}`).replace("/", "/sa/")}`),
  trustDomains: (value, { principal }) => starMatches(value, principal?.split("/")[0]),
  ports: (value, { port }) => Number(value) === port,
  methods: (value, { method }) => starMatches(value, method),
  hosts: (value, { host }) => starMatches(value.toLowerCase(), host?.toLowerCase()),
  paths: (value, { path }) =>
    value.includes("{")
      ? fullMatch(value.replaceAll("{**}", ".*").replaceAll("{*}", "[^/]+"), path)
      : starMatches(value, path),
};

function ruleMatches({ from, to, when = [] }, action, home, request) {
  const readFields = (fields) =>
    Object.entries(fields).map(([field, values]) => {
      const name = field.replace(/^not(.)/, (_, initial) => initial.toLowerCase());
      const holds = () => values.some((value) => TESTS[name](value, request, home)) === (name === field);
      return { isHttp: ["methods", "hosts", "paths"].includes(name), holds };
    });
  const readCondition = ({ key, values, notValues }) => {
    const [, header] = /^request\.headers\[(.*)\]$/.exec(key) ?? [];
    const isAmong = (list) =>
      list.some((value) =>
        starMatches(value, header ? request.headers[header.toLowerCase()] : request.metadata?.[key]),
      );
    return {
      isHttp: header !== undefined,
      holds: () => (!values || isAmong(values)) && !(notValues && isAmong(notValues)),
    };
  };
  const parts = [
    from?.map(({ source }) => readFields(source)) ?? [[]],
    to?.map(({ operation }) => readFields(operation)) ?? [[]],
    [when.map(readCondition)],
  ];
  if (!request.method && action === "ALLOW" && parts.flat(2).some(({ isHttp }) => isHttp)) return false;
  return parts.every((ways) =>
    ways.some((tests) => tests.every(({ isHttp, holds }) => (isHttp && !request.method) || holds())),
  );
}

function askAuthorino(objects, request) {
  const configs = ofKind(objects, "AuthConfig");
  const lookUp = (name) => {
    const labels = name.split(".");
    const names = [name, ...[...labels, ""].map((_, at) => ["*", ...labels.slice(at)].join("."))];
    return names.map((each) => configs.find(({ spec }) => spec.hosts.includes(each))).find(Boolean);
  };
  const name = request.lookupKey ?? request.host ?? "";
  const { spec } = lookUp(name) ?? lookUp(name.replace(/:.*/, "")) ?? {};
  if (!spec) return "external";

  const holds = ({ all, any, selector, operator, value }) => {
    if (all || any) return all ? all.every(holds) : any.some(holds);
    const text = select(selector, request);
    return operator === "matches"
      ? new RegExp(value.replace("(?i)", ""), value.includes("(?i)") ? "i" : "").test(text)
      : (text === value) === (operator === "eq");
  };
  const applies = ({ when = [] }) => when.every(holds);
  if (!applies(spec)) return "allow";
  const ways = Object.values(spec.authentication ?? {});
  const fails = (rule) => applies(rule) && rule.patternMatching && !rule.patternMatching.patterns.every(holds);
  return (ways.length > 0 && !ways.some(applies)) || Object.values(spec.authorization ?? {}).some(fails)
    ? "deny"
    : "external";
}

function select(selector, request) {
  const [name, ...modifiers] = selector.split(/[.|]@extract:/);
  const whole = {
    "request.method": request.method,
    "request.host": request.host,
    "request.path": targetOf(request),
    "request.url_path": request.path,
    "context.context_extensions.host": request.lookupKey,
  }[name];
  const text = whole ?? request.headers[name.replace("request.headers.", "")] ?? "";
  return modifiers.map((each) => JSON.parse(each)).reduce((rest, { sep, pos = 0 }) => rest.split(sep)[pos] ?? "", text);
}

/** The name leads to whatever serves it most specifically, and among those, to one that has a route for the request. */
function fromOutside(objects, { url, method, headers, via }) {
  const [, scheme, authority, target] = /^(\w+):\/\/([^/]+)(.*)$/.exec(url);
  const port = Number(authority.split(":")[1] ?? (scheme === "https" ? 443 : 80));
  const request = { port, ...toRequest(method, target, headers, headers?.host ?? authority) };
  const gateways = ofKind(objects, "Gateway").filter(
    ({ metadata }) => !via || via === `${metadata.namespace}/${metadata.name}`,
  );
  const offers = [
    ...gateways.map((gateway) => atGateway(objects, gateway, scheme.toUpperCase(), authority, request)),
    !via && atRouter(objects, request),
  ].filter(Boolean);
  const rank = ({ hostname, forward }) => specificity(hostname) * 2 + Number(Boolean(forward));
  const best = offers.filter((offer) => offers.every((other) => rank(other) <= rank(offer)));
  return best.length === 0 ? ["deny"] : best.flatMap(({ forward }) => forward?.() ?? "deny");
}

const bare = (host) => host.toLowerCase().replace(/:.*/, "");

function atGateway(objects, gateway, protocol, authority, request) {
  const onPort = gateway.spec.listeners.filter((each) => each.port === request.port && each.protocol === protocol);
  const [listener] = onPort.filter((each) => protocol === "HTTP" || isUnder(bare(authority), each.hostname));
  const isParent = ({ name, sectionName }) =>
    name === gateway.metadata.name && (sectionName ?? listener.name) === listener.name;
  const served = (listener ? ofKind(objects, "HTTPRoute") : [])
    .filter(({ spec }) => spec.parentRefs.some(isParent))
    .flatMap((route) =>
      (route.spec.hostnames?.length ? route.spec.hostnames : ["*"]).flatMap((declared) => {
        const hostname = isUnder(declared, listener.hostname)
          ? declared
          : isUnder(listener.hostname, declared) && listener.hostname;
        return hostname && isUnder(bare(request.host), hostname) ? { route, declared, hostname } : [];
      }),
    );
  const hostname = served.map((each) => each.hostname).sort((a, b) => specificity(b) - specificity(a))[0];
  if (!hostname) return undefined;

  // Istio sorts the matches of routes that declare one hostname, ends them at a catch-all, and tries catch-alls last.
  const declaredNames = [
    ...new Set(served.filter((each) => each.hostname === hostname).map(({ declared }) => declared)),
  ].sort();
  const entries = declaredNames.flatMap((name) => {
    const sorted = served
      .filter((each) => each.declared === name && each.hostname === hostname)
      .flatMap(({ route }) =>
        route.spec.rules.flatMap((rule, index) => rule.matches.map((match) => ({ route, rule, index, match }))),
      )
      .sort((a, b) => weigh(b.match) - weigh(a.match));
    return sorted.slice(0, sorted.findIndex(isCatchAll) + 1 || undefined);
  });
  const winner = [...entries.filter((each) => !isCatchAll(each)), ...entries.filter(isCatchAll)].find(({ match }) =>
    fits(match, request),
  );
  return {
    hostname,
    forward: winner && (() => throughRoute(objects, gateway, `${hostname}:${request.port}`, winner, request)),
  };
}

const isCatchAll = ({ match }) => match.path.value === "/" && !match.method && !match.headers && !match.queryParams;

function weigh({ path: { type, value }, method, headers, queryParams }) {
  const kind = ["RegularExpression", "PathPrefix", "Exact"].indexOf(type);
  return (
    kind * 1e6 + value.replace(/\/$/, "").length * 1e3 + (method ? 4 : 0) + (headers ? 2 : 0) + (queryParams ? 1 : 0)
  );
}

function fits({ path: { type, value }, method, headers = [], queryParams = [] }, request) {
  const isPrefix = `${request.path}/`.startsWith(value.replace(/\/?$/, "/"));
  return (
    (type === "PathPrefix" ? isPrefix : type === "Exact" ? request.path === value : fullMatch(value, request.path)) &&
    (method ?? request.method) === request.method &&
    headers.every((each) => request.headers[each.name.toLowerCase()] === each.value) &&
    queryParams.every((each) => new URLSearchParams(request.query).get(each.name) === each.value)
  );
}

function throughRoute(objects, gateway, virtualHost, { route, rule, index }, request) {
  const { namespace, name } = gateway.metadata;
  const proxy = { namespace, labels: { "gateway.networking.k8s.io/gateway-name": name } };
  const routeName = rule.name ?? `${route.metadata.namespace}.${route.metadata.name}.${index}`;
  const configs = ofKind(objects, "EnvoyFilter")
    .filter((filter) => appliesTo(filter, proxy))
    .flatMap(({ spec }) => spec.configPatches)
    .findLast(({ match }) =>
      Bun.deepEquals(match.routeConfiguration?.vhost, { name: virtualHost, route: { name: routeName } }),
    )?.patch.value.typed_per_filter_config;
  const { rules, shadow_rules } = configs?.["meshwright.route"].rbac ?? {};
  const [backend] = rule.backendRefs ?? [];
  const cluster = backend && `"outbound|${backend.port}||${backend.name}.${route.metadata.namespace}.svc."`;
  const admitsBackend = ({ condition }) => !condition || JSON.stringify(condition).includes(cluster);
  const firstPolicy = ({ policies = {} } = {}) =>
    Object.keys(policies)
      .sort()
      .find((id) => policies[id].permissions.some((each) => permits(each, request)) && admitsBackend(policies[id]));
  const rechecks = Object.values(configs?.["meshwright.recheck"].rbac?.rules.policies ?? {});
  if ((rules && !firstPolicy(rules)) || !rechecks.every(admitsBackend)) return ["deny"];

  const lookupKey = configs?.["envoy.filters.http.ext_authz"]?.check_settings.context_extensions.host;
  const atProxy = authorize(objects, proxy, { ...request, lookupKey, metadata: { [TAG]: firstPolicy(shadow_rules) } });
  if (!backend) return [route.spec.rules.some(({ backendRefs }) => backendRefs) ? "deny" : atProxy];
  const { path, hostname } = rule.filters?.[0].urlRewrite ?? {};
  const rewritten = { ...request, path: path?.replaceFullPath ?? request.path, host: hostname ?? request.host };
  const principal = `cluster.local/ns/${namespace}/sa/${name}-istio`;
  const behind = toService(objects, backend.name, ({ port }) => port === backend.port, { ...rewritten, principal });
  return behind.map((verdict) => stricter(atProxy, verdict));
}

function permits({ any, and_rules, or_rules, not_rule, url_path, header }, request) {
  if (and_rules) return and_rules.rules.every((each) => permits(each, request));
  if (or_rules) return or_rules.rules.some((each) => permits(each, request));
  if (not_rule) return !permits(not_rule, request);
  if (any) return true;
  const headers = {
    ...request.headers,
    ":method": request.method,
    ":path": targetOf(request),
    ":authority": request.host,
  };
  const [{ exact, prefix, safe_regex }, text] = url_path
    ? [url_path.path, request.path]
    : [header.string_match, headers[header.name]];
  return safe_regex ? fullMatch(safe_regex.regex, text) : prefix ? text?.startsWith(prefix) : text === exact;
}

function toService(objects, name, isUsed, request) {
  const { spec } = ofKind(objects, "Service").find(({ metadata }) => metadata.name === name);
  const pods = listPods(objects).filter(({ labels }) => selects(spec.selector, labels));
  const ports = spec.ports.filter(isUsed).map(({ targetPort }) => (targetPort === "web" ? 8080 : targetPort));
  return pods.flatMap((pod) => ports.map((port) => atSidecar(objects, pod, { ...request, port })));
}

function atRouter(objects, request) {
  const hostname = bare(request.host).replace(/\.$/, "");
  const routes = ofKind(objects, "Route").filter(({ spec }) => spec.host === hostname);
  const [route] = routes
    .filter(({ spec }) => `${request.sentPath}/`.startsWith(`${spec.path ?? ""}/`))
    .sort((a, b) => (b.spec.path ?? "").length - (a.spec.path ?? "").length);
  const forward = () => {
    const { spec, metadata } = route;
    const target = metadata.annotations?.["haproxy.router.openshift.io/rewrite-target"];
    const path = target ? target + request.path.slice((spec.path ?? "").length) : request.path;
    return toService(objects, spec.to.name, ({ name }) => !spec.port || name === spec.port.targetPort, {
      ...request,
      path,
    });
  };
  return routes.length > 0 && { hostname, forward: route && forward };
}
