declare module "prom-client/lib/*" {
  const exported: unknown;
  export default exported;
}
