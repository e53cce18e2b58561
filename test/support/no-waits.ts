/** Settings for a cluster with no istiod. A `ManualClock` would never end the wait for one. */
export const NO_WAITS = { MESHWRIGHT_ISTIO_PUSH_SECONDS: "0" };
