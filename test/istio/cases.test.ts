import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { casesOf } from "../support/cases.ts";
import { createAuthorizer } from "./authorizer.ts";
import { podsOf, requestOf, tableOf } from "./tables.ts";

describe.each(casesOf("traffic-target").filter(({ path }) => existsSync(`${path}.requests.yaml`)))(
  "the wanted policies of $name",
  ({ path, input, wanted }) => {
    test("give every request in its table its verdict, at every pod", () => {
      const authorizer = createAuthorizer(wanted);
      for (const row of tableOf(path)) {
        const verdicts = podsOf(row.destination, input).map((pod) => authorizer.at(pod).judge(requestOf(row)).verdict);
        expect(new Set(verdicts), JSON.stringify(row)).toEqual(new Set([row.allowed ? "allow" : "deny"]));
      }
    });
  },
);
