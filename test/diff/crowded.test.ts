/** One small edit of a large configuration, so that no other finding hides a request that the search misses. */

import { expect, test } from "bun:test";
import { compareSubject, listSubjects } from "../../shared/analysis/diff/compare.ts";
import { decide } from "../../shared/analysis/explain.ts";
import { parseUrl } from "../../shared/analysis/query.ts";
import { isPlainHost } from "../../shared/analysis/solver/domains.ts";
import { ask, modelAsItIs, modelOfObjects } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";
import { edited, request, world } from "./crowds.ts";
import { NO, speaksOf, YES } from "./reading.ts";

const SEEDS = { mesh: 2, gateway: 2, router: 4 };
const [EDITS, SAMPLES] = [4, 1500];
const OPENNESS = { deny: 0, external: 1, allow: 2 };

const isPlain = ({ url, headers }) => isPlainHost(headers?.host ?? (url && parseUrl(url).authority));
const subjectOf = ({ to, url }) => to ?? (url.startsWith("https:") ? "https port 443" : "http port 80");

/** As in a cluster where the routes have changed, and the functions have yet to catch up. */
function withRoutesOf(later, earlier) {
  const isRoute = ({ kind }) => kind === "HTTPRoute";
  const objects = [...earlier.objects.filter((each) => !isRoute(each)), ...later.objects.filter(isRoute)];
  return modelAsItIs(objects);
}

/** What the findings get wrong about the questions, and how many of those gain access. */
function review(before, after, questions) {
  const models = [before.model, after.model];
  const subjects = listSubjects(...models);
  const findings = new Map(subjects.map((subject) => [subject.name, compareSubject(subject, ...models)]));
  const faults = [...findings.values()].flat().flatMap(({ result }) => {
    const [was, is] = models.map((model) => ask(model, result.request).verdict);
    return was === result.before && is === result.after ? [] : `a false example: ${JSON.stringify(result)}`;
  });

  let gains = 0;
  for (const [at, question] of questions.entries()) {
    const [was, is] = [before.verdicts[at], after.verdicts[at]];
    const fault = (what) => faults.push(`${what}, from ${was} to ${is}: ${JSON.stringify(question)}`);
    const found = findings.get(subjectOf(question)) ?? [];
    const widened = found.filter(({ result }) => result.direction === "widened");
    const isGain = OPENNESS[is] > OPENNESS[was];
    gains += Number(isGain);
    const claims = (finding) => isPlain(finding.result.request) && speaksOf(finding, question) === YES;
    if (!isGain && isPlain(question) && widened.some(claims)) fault("said to widen");
    if (was === is || was === "allow" || is === "deny") continue;

    const told = isGain ? widened : found.filter(({ result }) => result.direction !== "narrowed");
    // Another spelling of a host needs no words of its own, unless it gets through unchecked.
    const needsWords = isPlain(question) || is === "allow";
    if (!told.some((finding) => !needsWords || speaksOf(finding, question) !== NO)) fault("missed");
  }
  return { faults, gains };
}

test.each(Object.keys(SEEDS))(
  "the findings on a crowded %s take in each request that gains access, and no other",
  async (kind) => {
    let gains = 0;
    for (let seed = 1; seed <= Number(process.env.MESHWRIGHT_TEST_SEEDS ?? SEEDS[kind]); seed++) {
      const random = new Random(seed);
      const objects = world(random, kind);
      const questions = Array.from({ length: SAMPLES }, () => request(random, kind));
      const sideOf = (model) => ({ model, verdicts: questions.map((each) => decide(model, each).verdict) });
      const base = sideOf(await modelOfObjects(objects));

      for (let edit = 0; edit < EDITS; edit++) {
        const model = await modelOfObjects(edited(random, objects));
        const other = sideOf(kind === "gateway" && edit === 0 ? withRoutesOf(model, base.model) : model);
        for (const found of [review(base, other, questions), review(other, base, questions)]) {
          expect(found.faults.slice(0, 3), `seed ${seed}, edit ${edit}`).toEqual([]);
          gains += found.gains;
        }
      }
    }
    expect(gains).toBeGreaterThan(0);
  },
  3_600_000,
);
