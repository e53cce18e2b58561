/** From a route's rule to its backends. */
import type { KubeObject } from "../../cluster/object.ts";
import type { Forwarding } from "../route-backends.ts";
import type { Backend } from "../workloads.ts";
import { allow, always, anyOneOf, type Case, deny, firstMatch, type Hop } from "./hop.ts";

/** Records where the request is sent, which `diff` compares. */
export function recordRoute(route: KubeObject, { backends }: Forwarding): Hop {
  return always({ next: { type: "forward", route, backends } });
}

const isKnown = ({ workloads, refusal }: Backend) => workloads.length > 0 || refusal !== undefined;

/** A backend whose pods are not known has no say, and gets a note. Without `hopsTo`, no backend has one. */
export function forwardHops(forwarding: Forwarding, hopsTo?: (backend: Backend) => readonly Hop[]): Hop[] {
  const { backends, answer, preflights } = forwarding;
  if (answer) return [always({ next: deny(`the route answers with ${answer}, and forwards nothing`) })];
  const notes = () =>
    backends
      .filter((each) => !isKnown(each))
      .map(({ service }) => `The pods of Service ${service} are not known, so their own policies are left out.`);
  const assumes = () => [forwarding, ...backends].flatMap(({ assumption }) => assumption ?? []);
  const toCase = (backend: Backend): Case => ({
    when: true,
    next: backend.refusal ? deny(backend.refusal) : isKnown(backend) ? hopsTo?.(backend) : undefined,
  });
  const reported = { ...always({ notes, assumes }), onlyReports: true };
  const hops = backends.some(isKnown) ? [reported, anyOneOf("the backend", backends.map(toCase))] : [reported];
  if (!preflights) return hops;
  const answered = allow("the proxy answers this CORS preflight itself, and asks no backend");
  return [
    firstMatch([
      { when: preflights, next: answered },
      { when: true, next: hops },
    ]),
  ];
}
