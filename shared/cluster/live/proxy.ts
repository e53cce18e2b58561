/** The proxy that kubectl would take from the environment: https://pkg.go.dev/golang.org/x/net/http/httpproxy#Config */
import { BlockList, isIP } from "node:net";
import type { Env } from "../../runtime/settings.ts";

/** Go never sends these through a proxy. */
const LOOPBACK = ["127.0.0.0/8", "::1"];

export function chooseProxy(server: URL, env: Env): string | undefined {
  const read = (name: string) => env[name] || env[name.toLowerCase()];
  const isSecure = server.protocol === "https:";
  const proxy = read(isSecure ? "HTTPS_PROXY" : "HTTP_PROXY");
  const host = server.hostname.replace(/^\[|\]$/g, "");
  const port = server.port || (isSecure ? "443" : "80");
  const exceptions = [...LOOPBACK, ...(read("NO_PROXY") ?? "").toLowerCase().split(",")];
  if (!proxy || host === "localhost" || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** `example.com` covers that name and those under it, and `.example.com` or `*.example.com` only those under it. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [network = "", bits] = entry.split("/");
  if (isIP(network)) return isWithin(host, network, bits);

  const [, bracketed, plain, onlyPort = port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  const name = bracketed ?? plain?.replace(/^\*\./, ".");
  if (!name || onlyPort !== port) return false;
  if (isIP(name)) return isWithin(host, name);
  return !isIP(host) && (name.startsWith(".") ? host.endsWith(name) : `.${host}`.endsWith(`.${name}`));
}

function isWithin(host: string, network: string, bits?: string): boolean {
  if (isIP(host) !== isIP(network)) return false;
  const [family, width] = isIP(network) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= width)) return false;
  const block = new BlockList();
  block.addSubnet(network, Number(bits ?? width), family);
  return block.check(host, family);
}
