/** What Kubernetes' garbage collector, and OpenShift's checks on a Route, do to the function. */
import { expect, test } from "bun:test";
import { route } from "../../functions/route/function.ts";
import { eventually } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { aRoute, aService, change, FINALIZER, outputNamesOf, policiesOf, reasonsOf, remove } from "./objects.ts";

/** OpenShift's rule, which no program here enforces: updating a Route with `externalCertificate` needs this right. */
const CUSTOM_HOST_RULE = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: custom-host }
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [route.openshift.io], apiVersions: [v1], operations: [UPDATE], resources: [routes] }]
  validations:
    - expression: >
        !has(object.spec.tls) || !has(object.spec.tls.externalCertificate) ||
        authorizer.group('route.openshift.io').resource('routes').subresource('custom-host')
          .namespace(request.namespace).check('create').allowed()
      message: you do not have permission to set certificate fields on the route
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: custom-host }
spec: { policyName: custom-host, validationActions: [Deny] }
`;

liveSuite(
  "route, beside a garbage collector",
  { crds: ["istio", "openshift"], controllerManager: true, only: "project" },
  (live) => {
    const replica = (factory = route) => new Harness([factory], { cluster: live.cluster });

    test("a foreground deletion never takes a Route's policy while the router may serve it", async () => {
      const [mesh, namespace] = [replica(), "foreground"];
      const held = aRoute("app", { namespace, finalizers: ["example.com/hold"] });
      await change(mesh, aService("web", { namespace }), held);
      const { uid } = (await policiesOf(mesh, namespace)).app.metadata;

      await live.kubectl(["delete", "route", "app", "-n", namespace, "--cascade=foreground", "--wait=false"]);
      await eventually(async () =>
        expect((await mesh.get(held)).metadata.finalizers).not.toContain("foregroundDeletion"),
      );
      await mesh.ping();
      expect((await policiesOf(mesh, namespace)).app).toMatchObject({ metadata: { uid }, spec: { action: "DENY" } });
    });

    test("a Route with an external certificate gets and loses the finalizer under the generated role", async () => {
      await live.kubectl(["apply", "-f", "-"], CUSTOM_HOST_RULE);
      const namespace = "certified";
      const certified = aRoute("app", {
        namespace,
        tls: { termination: "edge", externalCertificate: { name: "tls" } },
      });
      const mesh = replica();
      await mesh.apply(aService("web", { namespace }), certified);

      const withoutTheRight = replica((...given) => {
        const [routes] = route(...given).reconcilers;
        return { name: "route", reconcilers: [{ ...routes, edits: routes.edits.map(({ kind }) => ({ kind })) }] };
      });
      await eventually(async () => {
        await mesh.patch(certified, { metadata: { finalizers: null } });
        await withoutTheRight.ping();
        expect(await reasonsOf(mesh, namespace)).toEqual(["Route app: WriteRefused"]);
      });

      await mesh.ping();
      expect((await mesh.get(certified)).metadata.finalizers).toEqual([FINALIZER]);
      await remove(mesh, certified);
      expect([await mesh.get(certified), await outputNamesOf(mesh, namespace)]).toEqual([undefined, []]);
    });
  },
);
