/** The solver tries every path that Istio's default normalization leaves as it is. The stricter modes leave fewer. */
import { all, match, present } from "../../mesh/predicate/predicate.ts";
import { type Model, perModel } from "../model.ts";
import { deny, firstMatch, type Hop } from "./hop.ts";

/** No real request meets this hop's case. Denying those paths on both sides of a comparison keeps them out of its examples. */
export const listUnreachablePaths = perModel(({ mesh: { pathNormalization } }: Model): Hop[] => {
  if (!pathNormalization.endsWith("MERGE_SLASHES")) return [];
  const regex = pathNormalization === "MERGE_SLASHES" ? "//" : "//|%2[fF]|%5[cC]";
  const usually = all([present("method"), match("path", { regex })]);
  const when = { type: "check", field: "method", id: "not normalized", passes: () => false, usually } as const;
  return [firstMatch([{ when, next: deny("Envoy would have normalized the path") }])];
});
