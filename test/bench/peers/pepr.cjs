// The label policy as a Pepr module. NODE_PATH says where Pepr is.
const { a, Capability, PeprModule } = require("pepr");

const labels = new Capability({ name: "labels", description: "Labels Pods." });
labels
  .When(a.Pod)
  .IsCreated()
  .Mutate((pod) => pod.SetLabel("team", "shop"));

const pepr = { uuid: "bench", onError: "reject", alwaysIgnore: { namespaces: [] } };
// The argument goes to `listen` as it is, which is the one way to keep Pepr on loopback.
new PeprModule({ description: "bench", pepr }, [labels], { deferStart: true }).start({
  host: "127.0.0.1",
  port: Number(process.env.PORT),
});
