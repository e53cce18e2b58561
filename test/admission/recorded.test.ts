import { describe, expect, test } from "bun:test";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { OPERATIONS } from "../../shared/admission/request.ts";
import { REVIEW_RESPONSE } from "../../shared/admission/transport.ts";
import { ConfigMap, Deployment, Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { ask, post, RECORDED, recorded, responseOf, serve, setLabel, Widget } from "./support.ts";

const ClusterRole = defineKind({
  group: "rbac.authorization.k8s.io",
  versions: ["v1"],
  kind: "ClusterRole",
  plural: "clusterroles",
  namespaced: false,
});

const attributes = { specversion: "1.0", id: "question-1", source: "/test", type: "com.example.review" };

const TRIGGERS = {
  directly: ask,
  async "in a binary CloudEvent"(app, path, text) {
    const headers = Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`ce-${name}`, value]));
    const http = await post(app, path, text, headers);
    expect(Object.fromEntries(http.headers)).toMatchObject({
      "ce-specversion": "1.0",
      "ce-type": REVIEW_RESPONSE,
      "ce-source": "/meshwright/hook",
      "ce-subject": "question-1",
    });
    return responseOf(await http.json());
  },
  async "in a structured CloudEvent"(app, path, text) {
    const body = `${JSON.stringify(attributes).slice(0, -1)},"data":${text}}`;
    const http = await post(app, path, body, { "content-type": "application/cloudevents+json" });
    expect(http.headers.get("content-type")).toBe("application/cloudevents+json");
    const event = await http.json();
    expect(event).toMatchObject({ specversion: "1.0", type: REVIEW_RESPONSE, subject: "question-1" });
    return responseOf(event.data);
  },
};

const ADD_LABEL = [{ op: "add", path: "/metadata/labels/example.com~1team", value: "shop" }];
const ADD_LABELS = [{ op: "add", path: "/metadata/labels", value: { "example.com/team": "shop" } }];
const POD = "shop/cart-7897987584-9b82j";

/** What the mutator patches, and what the validator says that it saw. */
const CASES = {
  "pod-create-generatename": [ADD_LABEL, "CREATE Pod shop/-"],
  "pod-create-generatename-validating": [ADD_LABEL, `CREATE Pod ${POD}`],
  "deployment-update": [ADD_LABEL, "UPDATE Deployment shop/cart old"],
  "pod-delete": [undefined, `DELETE Pod ${POD} old`],
  "configmap-deletecollection": [undefined, "DELETE ConfigMap shop/c1 old"],
  "deployment-scale": [ADD_LABELS, "UPDATE Scale shop/cart scale old"],
  "widget-status-update": [ADD_LABELS, "UPDATE Widget shop/big status old"],
  "pod-eviction-dry-run": [ADD_LABELS, `CREATE Eviction ${POD} eviction dry`],
  "pod-exec-connect": [
    [{ op: "add", path: "/metadata", value: {} }, ...ADD_LABELS],
    `CONNECT PodExecOptions ${POD} exec`,
  ],
  "configmap-create-dry-run": [ADD_LABELS, "CREATE ConfigMap shop/settings dry"],
  "clusterrole-create": [ADD_LABELS, "CREATE ClusterRole -/pod-reader"],
  "namespace-create": [ADD_LABEL, "CREATE Namespace -/shop"],
  "widget-create-converted-int64": [ADD_LABELS, "CREATE Widget shop/big"],
};

function refuseWithWhatWasSeen(object, { operation, namespace = "-", name = "-", subresource, oldObject, dryRun }) {
  const words = [operation, object.kind, `${namespace}/${name}`, subresource, oldObject && "old", dryRun && "dry"];
  throw Denial.forbidden(words.filter(Boolean).join(" "));
}

function webhookFor(matches) {
  let builder = webhookBuilder();
  for (const match of matches) {
    const all = { ...match, operations: OPERATIONS };
    builder = builder.mutate(all, setLabel("example.com/team", "shop")).validate(all, refuseWithWhatWasSeen);
  }
  return builder.build();
}

const mainResources = { kinds: [Pod, Deployment, ConfigMap, Namespace, ClusterRole, Widget] };
const { app } = serve(
  webhookFor([
    mainResources,
    { kinds: [Deployment], subresource: "scale" },
    { kinds: [Widget], subresource: "status" },
    { kinds: [Pod], subresource: "eviction" },
    { kinds: [Pod], subresource: "exec" },
  ]),
);

test("every recorded review has a case", () => {
  expect(Object.keys(CASES).sort()).toEqual(RECORDED.toSorted());
});

describe.each(Object.keys(TRIGGERS))("sent %s", (trigger) => {
  test.each(RECORDED)("%s is patched by a mutator and denied by a validator", async (name) => {
    const text = recorded(name);
    const { uid } = JSON.parse(text).request;
    const [patch, message] = CASES[name];

    expect(await TRIGGERS[trigger](app, "/hook/mutate", text)).toEqual({
      uid,
      allowed: true,
      ...(patch && { patchType: "JSONPatch", patch }),
    });
    expect(await TRIGGERS[trigger](app, "/hook/validate", text)).toEqual({
      uid,
      allowed: false,
      status: { status: "Failure", code: 403, reason: "Forbidden", message },
    });
  });
});

describe("with handlers for main resources only", () => {
  const { mutate, validate } = serve(webhookFor([mainResources]));

  test("a status write passes without running them", async () => {
    for (const phase of [mutate, validate]) {
      expect(await phase(recorded("widget-status-update"))).toEqual({ uid: expect.any(String), allowed: true });
    }
  });

  test.each([
    ["deployment-scale", "autoscaling/v1 Scale"],
    ["pod-eviction-dry-run", "policy/v1 Eviction"],
    ["pod-exec-connect", "v1 PodExecOptions"],
  ])("%s is denied as a kind that has no handler", async (name, kind) => {
    const { allowed, status } = await mutate(recorded(name));
    expect([allowed, status.code]).toEqual([false, 400]);
    expect(status.message).toContain(`no handler for ${kind}`);
  });
});

test("a review is dispatched on the version delivered, not the one written", async () => {
  const { mutate } = serve(webhookFor([{ kinds: [{ ...Widget, versions: ["v1beta1"] }] }]));
  expect((await mutate(recorded("widget-create-converted-int64"))).status.message).toContain("example.com/v1 Widget");
});
