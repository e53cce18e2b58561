import { createApp, Denial, Namespace, Pod, webhookBuilder } from "meshwright";

const webhook = webhookBuilder()
  .reads(Namespace)
  .mutate(Pod, async ({ metadata }, { reader, namespace = "default" }) => {
    const team = (await reader.get(Namespace, { name: namespace }))?.metadata.labels?.team;
    if (team) metadata.labels = { team, ...metadata.labels };
  })
  .validate({ kinds: [Pod], operations: ["CREATE"] }, (pod, { warn }) => {
    if (!pod.metadata.labels?.team) throw Denial.forbidden("label the Pod or its namespace with a team");
    for (const { name, image } of pod.spec.containers) {
      if (image?.endsWith(":latest")) warn(`give the container ${name} an image with a version`);
    }
  })
  .build();

export const team = () => ({ name: "team", webhook });
export default createApp([team]);
