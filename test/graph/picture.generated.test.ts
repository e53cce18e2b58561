import { test } from "bun:test";
import { toSvg } from "../../cli/graph/svg/picture.ts";
import { expectGenerated } from "../support/generated.ts";
import { example, graphOfFiles } from "./support.ts";

test("the README's picture is the graph of its example", async () => {
  expectGenerated("docs/graph.svg", toSvg(await graphOfFiles([example("graph")])));
});
