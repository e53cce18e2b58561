/** The two points in a sidecar's filter chain at which requests are counted. */

export const PREAUTH = { name: "PREAUTH", number: 0, domain: "preauth" } as const;
export const POSTAUTH = { name: "POSTAUTH", number: 1, domain: "postauth" } as const;
export const STAGES = [PREAUTH, POSTAUTH] as const;

export type Stage = (typeof STAGES)[number];

/** Every descriptor and every limit carries this key, with its policy's namespace and name. It keeps tenants apart. */
export const GATE_KEY = "kuadrant.policy";
