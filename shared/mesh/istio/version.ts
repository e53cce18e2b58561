/** Finds the mesh's programs among a cluster's Deployments, and checks that Istio is new enough. */
import * as z from "zod";
import { broken, type Fault } from "../../app/fault.ts";
import { Deployment } from "../../cluster/core-kinds.ts";
import { describeObject } from "../../cluster/object.ts";
import type { Reader } from "../../cluster/reader.ts";
import { OLDEST_ISTIO } from "./guard.ts";

const container = z.object({
  image: z.string().default(""),
  command: z.array(z.string()).default([]),
  args: z.array(z.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]),
});
const deploymentSpec = z.object({ template: z.object({ spec: z.object({ containers: z.array(container) }) }) });

/** The containers whose image has a name that fits, each with its Deployment and the version in its tag. */
export async function findContainers(reader: Reader, imageName: RegExp) {
  return (await reader.list(Deployment)).flatMap((deployment) =>
    (deploymentSpec.safeParse(deployment.spec).data?.template.spec.containers ?? []).flatMap((each) => {
      const [, name = "", tag = ""] = /([^/:@]+)(?::([^/@]*))?(?:@.*)?$/.exec(each.image) ?? [];
      const [, major, minor] = (/^v?(\d+)\.(\d+)/.exec(tag) ?? []).map(Number);
      return imageName.test(name) ? { ...each, deployment, major, minor } : [];
    }),
  );
}

export async function checkIstioVersion(reader: Reader): Promise<Fault[]> {
  const oldest = `${OLDEST_ISTIO.major}.${OLDEST_ISTIO.minor}`;
  return (await findContainers(reader, /^(?:pilot|istiod)$/))
    .filter(({ major, minor = 0 }) => major === OLDEST_ISTIO.major && minor < OLDEST_ISTIO.minor)
    .map(({ deployment, major, minor }) =>
      broken(
        "OldIstio",
        `${describeObject(deployment)} runs Istio ${major}.${minor}, whose gateways refuse the filters that Kuadrant's policies need.`,
        `Upgrade istiod and the gateways to Istio ${oldest} or later.`,
      ),
    );
}
