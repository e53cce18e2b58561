import { createApp, Denial, Namespace, Pod, webhookBuilder } from "meshwright";

const webhook = webhookBuilder()
  .reads(Namespace)
  .mutate(Pod, async ({ metadata }, { reader, namespace = "default" }) => {
    const team = (await reader.get(Namespace, { name: namespace }))?.metadata.labels?.team;
    if (team) metadata.labels = { team, ...metadata.labels };
  })
  .validate({ kinds: [Pod], operations: ["CREATE"] }, ({ metadata }) => {
    if (!metadata.labels?.team) throw Denial.forbidden("label the Pod or its namespace with a team");
  })
  .build();

export default createApp([() => ({ name: "team", webhook })]);
