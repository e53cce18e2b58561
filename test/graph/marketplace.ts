/** A marketplace of fifty services in eight namespaces, with a few of the mistakes that people make. */
import {
  authPolicy,
  gateway,
  httpRoute,
  namespace,
  routeGroup,
  service,
  stream,
  target,
  tcpRoute,
} from "./manifests.ts";

/** Each service, how it may be called, and by whom. One with no caller has no TrafficTarget. */
const SERVICES = `
web/storefront       read  edge/public-istio
web/mobile-api       write edge/public-istio
web/images           read
web/sessions         6379  storefront mobile-api
web/reviews          write storefront mobile-api
web/reviews-db       5432  reviews
catalog/products     read  web/storefront web/mobile-api
catalog/search       read  web/storefront
catalog/prices       read  products orders/cart
catalog/stock        write products orders/checkout
catalog/index        9200  search indexer
catalog/indexer      read
catalog/products-db  5432  products
catalog/stock-db     5432  stock
orders/cart          write web/storefront web/mobile-api
orders/checkout      write web/storefront web/mobile-api
orders/orders        write checkout office/support
orders/coupons       read  cart checkout
orders/cart-cache    6379  cart
orders/orders-db     5432  orders
orders/invoices      write orders
payments/payments    write orders/checkout webhooks
payments/webhooks    write edge/public-istio
payments/fraud       read  payments
payments/ledger      write payments refunds
payments/refunds     write office/support
payments/vault       read  payments
payments/ledger-db   5432  ledger
shipping/shipments   write orders/orders
shipping/rates       read  orders/checkout
shipping/labels      write shipments
shipping/carriers    write shipments rates
shipping/tracking    read  edge/public-istio
shipping/tracking-db 5432  tracking
people/login         write edge/public-istio
people/profiles      read  login office/support
people/addresses     read  profiles
people/profiles-db   5432  profiles
people/notifier      write orders/orders login
people/mailer        write notifier
people/sms           write notifier
office/support       write edge/staff-istio
office/admin         write edge/staff-istio
office/audit         write admin support
office/audit-db      5432  audit
office/flags         read  admin
data/reports         read  edge/staff-istio
data/warehouse       5432  reports etl
data/etl             write scheduler
data/scheduler       read`;

export function marketplace(): string {
  const rows = SERVICES.trim()
    .split("\n")
    .map((line) => line.split(/ +/));
  const namespaces = [...new Set(rows.map(([key]) => key.split("/")[0]))];
  const services = rows.flatMap(([key, access, ...callers]) => {
    const [namespace] = key.split("/");
    const sources = callers.map((caller) => (caller.includes("/") ? caller : `${namespace}/${caller}`));
    const port = Number(access);
    const rule = port
      ? { kind: "TCPRoute", name: `${key.split("/")[1]}` }
      : { kind: "HTTPRouteGroup", name: "api", matches: [access] };
    const policy = target(key, sources, key === "payments/vault" ? { ...rule, kind: "HttpRouteGroup" } : rule);
    return [...service(key), ...(port ? [tcpRoute(key, port)] : []), ...(callers.length > 0 ? [policy] : [])];
  });
  const groups = namespaces.map((namespace) =>
    routeGroup(`${namespace}/api`, [
      { name: "read", pathRegex: "/v1/.*", methods: ["GET"] },
      { name: "write", pathRegex: "/v1/.*", methods: ["GET", "POST"] },
    ]),
  );
  return stream([
    gateway("edge/public", "*.market.example"),
    gateway("edge/staff", "*.staff.example"),
    httpRoute("web/shop", "edge/public", "www.market.example", ["storefront", "images"]),
    httpRoute("web/mobile", "edge/public", "api.market.example", ["mobile-api"]),
    httpRoute("people/login", "edge/public", "login.market.example", ["login"]),
    httpRoute("shipping/tracking", "edge/public", "track.market.example", ["tracking"]),
    httpRoute("payments/webhooks", "edge/public", "hooks.market.example", ["webhooks"]),
    httpRoute("office/console", "edge/staff", "console.staff.example", ["support", "admin"]),
    httpRoute("data/reports", "edge/staff", "reports.staff.example", ["reports"]),
    authPolicy("edge/staff-sso", "Gateway", "staff"),
    authPolicy("web/customers", "HTTPRoute", "mobile"),
    authPolicy("web/partners", "HTTPRoute", "mobile"),
    authPolicy("payments/signed", "HTTPRoute", "webhooks"),
    ...namespaces
      .filter((name) => name !== "web" && name !== "data")
      .map((name) => namespace(name, { "access.smi-spec.io/default-deny": "true" })),
    ...groups,
    ...services,
  ]);
}
