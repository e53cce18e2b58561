/** Istio's verdict on one request. It shares no code with the product, so that it can be the product's oracle. */

export interface Request {
  /** `<namespace>/<account>` */
  source: string;
  port: number;
  /** Absent for raw TCP. */
  method?: string;
  path?: string;
  headers?: Record<string, string>;
}

export function selecting(policies, labels: Record<string, string> = {}) {
  return policies.filter(({ spec }) =>
    Object.entries(spec.selector?.matchLabels ?? {}).every(([key, value]) => labels[key] === value),
  );
}

/** For a Pod with these labels, under the ALLOW policies of its namespace. */
export function allows(policies, labels: Record<string, string> | undefined, request: Request): boolean {
  const selected = selecting(policies, labels);
  return selected.length === 0 || selected.some(({ spec }) => spec.rules?.some((rule) => fits(rule, request)));
}

function fits({ from, to, when = [] }, { source, port, method, path, headers = {} }: Request): boolean {
  const principal = `cluster.local/ns/${source.replace("/", "/sa/")}`;
  const fitsOperation = ({ operation: { ports, methods, paths } }) =>
    admits(ports, String(port)) && admits(methods, method) && admits(paths, path?.split("?")[0]);
  return (
    (!from?.length || from.some(({ source }) => admits(source.principals, principal))) &&
    (!to?.length || to.some(fitsOperation)) &&
    when.every(({ key, values }) => admits(values, headers[key.slice("request.headers[".length, -1)]))
  );
}

/** An empty list admits anything, and any other needs a value. */
function admits(patterns: string[] | undefined, value: string | undefined): boolean {
  return !patterns?.length || (value !== undefined && patterns.some((pattern) => matches(pattern, value)));
}

function matches(pattern: string, value: string): boolean {
  if (pattern.includes("{*")) {
    const source = pattern.replaceAll(".", "\\.").replaceAll("{**}", ".*").replaceAll("{*}", "[^/]+");
    return new RegExp(`^${source}$`).test(value);
  }
  if (pattern.startsWith("*")) return value.endsWith(pattern.slice(1));
  return pattern.endsWith("*") ? value.startsWith(pattern.slice(0, -1)) : value === pattern;
}
