/** Which pods serve a Gateway. */
import type { GatewayFields } from "./schema.ts";

/**
 * Istio deploys no pods for a Gateway whose address is a Service, written in full or as a bare name:
 * https://istio.io/latest/docs/tasks/traffic-management/ingress/gateway-api/#manual-deployment
 */
export function servicesInAddresses(gateway: Pick<GatewayFields, "spec"> & { namespace: string }) {
  return gateway.spec.addresses.flatMap(({ type, value }) => {
    const [, name, namespace = gateway.namespace] = /^([a-z0-9-]+)(?:\.([a-z0-9-]+)\.svc(?:\..*)?)?$/.exec(value) ?? [];
    return type === "Hostname" && name ? { namespace, name } : [];
  });
}
