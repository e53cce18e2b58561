/**
 * The shape of the three policy kinds, and the source of their CRDs. It asks no more than kinitiras's CRDs do, so that
 * every stored policy stays storable. What a rule needs beyond its shape is checked when it is compiled.
 */
import * as z from "zod";

const text = z.string().optional();
const textMap = z.record(z.string(), z.string());
const integer = z.number().refine(Number.isInteger, "expected an integer").meta({ type: "integer" });
const intOrString = z.union([z.int(), z.string()]);
const operation = z.enum(["add", "replace", "remove"]);

const labelSelector = z.strictObject({
  matchLabels: textMap.optional(),
  matchExpressions: z
    .array(z.strictObject({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
    .optional(),
});

const fieldSelector = z.strictObject({
  matchFields: textMap.optional(),
  matchExpressions: z
    .array(z.strictObject({ field: z.string(), operator: z.string(), value: z.array(z.string()).optional() }))
    .optional(),
});

export const resourceSelector = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: text,
  name: text.describe("When set, the label and field selectors are ignored."),
  labelSelector: labelSelector.optional(),
  fieldSelector: fieldSelector.optional(),
});

const auth = z.strictObject({
  staticToken: text,
  username: text,
  password: text,
  secretRef: z
    .strictObject({ name: z.string() })
    .optional()
    .describe("A Secret in Meshwright's namespace with the keys username and password, or token."),
  authUrl: text.describe("Where the username and password are exchanged for a token."),
  expireDuration: text.describe("A token's lifetime when its issuer states none, such as 1h30m."),
  token: text,
  expireAt: z.string().meta({ format: "date-time" }).optional(),
});

const httpSource = z.strictObject({
  url: text,
  method: z.enum(["GET", "POST"]).optional(),
  header: textMap.optional(),
  params: textMap.optional(),
  body: z.unknown().optional(),
  auth: auth.optional(),
});

const reference = z.strictObject({
  from: text.describe("current, old, owner, k8s or http."),
  path: text.describe("A JSON pointer or a dotted path."),
  k8s: resourceSelector.optional(),
  http: httpSource.optional(),
});

const constant = z.strictObject({
  string: text,
  integer: integer.optional(),
  float: text,
  boolean: z.boolean().optional(),
  stringSlice: z.array(z.string()).optional(),
  integerSlice: z.array(integer).optional(),
  floatSlice: z.array(z.string()).optional(),
  stringMap: textMap.optional(),
});

const toleration = z.strictObject({
  key: text,
  operator: text,
  value: text,
  effect: text,
  tolerationSeconds: integer.optional(),
});

const quantities = z.record(z.string(), intOrString).optional();
const resources = z.strictObject({ requests: quantities, limits: quantities });

// Terms and constraints are passed on whole, so fields from newer versions of Kubernetes work too.
const terms = z.array(z.looseObject({}));
const podAffinity = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: terms.optional(),
  preferredDuringSchedulingIgnoredDuringExecution: terms.optional(),
});
const affinity = z.strictObject({
  nodeAffinity: z
    .strictObject({
      requiredDuringSchedulingIgnoredDuringExecution: z.strictObject({ nodeSelectorTerms: terms }).optional(),
      preferredDuringSchedulingIgnoredDuringExecution: terms.optional(),
    })
    .optional(),
  podAffinity: podAffinity.optional(),
  podAntiAffinity: podAffinity.optional(),
});

const template = z.strictObject({
  type: text.describe("annotations, labels, resources, resourcesOversell, tolerations or affinity."),
  operation: operation.optional(),
  path: text.describe("The key of the label or annotation."),
  value: constant.optional(),
  valueRef: reference.optional(),
  resources: resources.optional(),
  resourcesOversell: z.strictObject({ cpuFactor: text, memoryFactor: text, diskFactor: text }).optional(),
  tolerations: z.array(toleration).optional(),
  affinity: affinity.optional(),
});

const origin = z.strictObject({
  type: text,
  operation: operation.optional(),
  replace: z.boolean().optional().describe("Sets the whole map or list, whatever the operation."),
  containerCount: integer.optional().describe("The index of the container, from 0."),
  annotations: textMap.optional(),
  labels: textMap.optional(),
  nodeSelector: textMap.optional(),
  hostNetwork: z.boolean().optional(),
  schedulerName: text,
  affinity: affinity.optional(),
  tolerations: z.array(toleration).optional(),
  topologySpreadConstraints: terms.optional(),
  resourceRequirements: resources.optional(),
  resourcesOversell: z.record(z.string(), textMap).optional(),
});

const plaintext = z.strictObject({ op: operation, path: z.string(), value: z.unknown().optional() });

const condition = z.strictObject({
  cond: text.describe("Exist, NotExist, Equal, NotEqual, Gt, Gte, Lt, Lte, In or NotIn."),
  dataRef: reference.optional(),
  value: constant.optional(),
  valueRef: reference.optional(),
  valueProcess: z.strictObject({ operation: text, operationWith: intOrString.optional() }).optional(),
  affectMode: text.describe("reject denies when the condition holds; allow denies when it does not."),
  message: text,
});

const resourceSelectors = z
  .array(resourceSelector)
  .optional()
  .describe("The policy applies to objects that match any of these. With none, it applies to every object.");
const targetOperations = z.array(z.string()).optional().describe("CREATE, UPDATE, DELETE or *. With none, all.");
const renderedCue = text.describe("The template as CUE. Written at admission for readers, and never run.");

const overrideRule = z.strictObject({
  targetOperations,
  overriders: z.strictObject({
    template: template.optional(),
    renderedCue,
    cue: text,
    origin: z.array(origin).optional(),
    plaintext: z.array(plaintext).optional(),
  }),
});

const validateRule = z.strictObject({
  targetOperations,
  template: z.strictObject({ type: text, condition: condition.optional() }).optional(),
  renderedCue,
  cue: text,
});

export const overrideSpec = z.strictObject({ resourceSelectors, overrideRules: z.array(overrideRule) });
export const validateSpec = z.strictObject({ resourceSelectors, validateRules: z.array(validateRule) });

export type Operation = z.infer<typeof operation>;
export type LabelSelector = z.infer<typeof labelSelector>;
export type FieldSelector = z.infer<typeof fieldSelector>;
export type ResourceSelector = z.infer<typeof resourceSelector>;
export type Auth = z.infer<typeof auth>;
export type HttpSource = z.infer<typeof httpSource>;
export type Reference = z.infer<typeof reference>;
export type Constant = z.infer<typeof constant>;
export type Toleration = z.infer<typeof toleration>;
export type Resources = z.infer<typeof resources>;
export type Affinity = z.infer<typeof affinity>;
export type Template = z.infer<typeof template>;
export type Origin = z.infer<typeof origin>;
export type Plaintext = z.infer<typeof plaintext>;
export type Condition = z.infer<typeof condition>;
export type OverrideRule = z.infer<typeof overrideRule>;
export type ValidateRule = z.infer<typeof validateRule>;
