import { test } from "bun:test";
import { casesOf, expectCase } from "../support/cases.ts";
import { World } from "./world.ts";

for (const each of casesOf("auth-policy")) {
  test(`${each.name} holds in memory, and a second pass writes nothing`, () => expectCase(new World(), each));
}
