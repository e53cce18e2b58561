import { expect, setDefaultTimeout, test } from "bun:test";
import fc from "fast-check";
import { toMermaid } from "../../cli/graph/mermaid.ts";
import { layOut } from "../../cli/graph/svg/layout.ts";
import { toSvg } from "../../cli/graph/svg/picture.ts";
import { CLI_TIMEOUT_MS } from "../support/cli.ts";
import { marketplace } from "./marketplace.ts";
import { AWKWARD, draw, example, graphOfFiles } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const entry = (name) => ({ id: `Kind ${name}`, kind: "Kind", name, marks: [], notes: [] });
const card = (name, more = {}) => ({ ...entry(name), role: "account", rows: [], ...more });

function expectTidy(graph) {
  const { parts, width, height } = layOut(graph);
  const boxes = parts.flatMap((part) =>
    part.cards.map(([, box]) => ({ ...box, x: box.x + part.x, y: box.y + part.y })),
  );
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  // A curve stays within the rectangle between its ends.
  const legs = parts.flatMap((part) =>
    part.arrows.flatMap(([, { points }]) =>
      points.slice(1).map((to, index) => {
        const from = points[index];
        const [x, y] = [Math.min(from.x, to.x) + part.x, Math.min(from.y, to.y) + part.y];
        return { x, y, width: Math.abs(to.x - from.x) - 0.01, height: Math.abs(to.y - from.y) };
      }),
    ),
  );
  const isInside = (box) => box.x >= 0 && box.y >= 0 && box.x + box.width <= width && box.y + box.height <= height;
  expect([boxes.length, parts.flatMap(({ arrows }) => arrows).length]).toEqual([
    graph.cards.length,
    graph.arrows.length,
  ]);
  expect([...boxes, ...legs].filter((box) => !isInside(box))).toEqual([]);
  expect([...boxes, ...legs].filter((a) => boxes.some((b) => a !== b && overlap({ ...a, x: a.x + 0.005 }, b)))).toEqual(
    [],
  );

  for (const { cards, arrows } of parts) {
    const touches = (id, { x, y }) => {
      const [, box] = cards.find(([each]) => each.id === id);
      return (
        [box.x, box.x + box.width].some((side) => Math.abs(side - x) < 0.01) && y > box.y && y < box.y + box.height
      );
    };
    expect(
      arrows.filter(([{ from, to }, { points }]) => !touches(from, points[0]) || !touches(to, points.at(-1))),
    ).toEqual([]);
  }
}

test("in a picture of fifty services no card meets another, and no arrow crosses a card", async () => {
  const graph = await draw(marketplace());
  expect(graph.cards.filter(({ role }) => role === "account")).toHaveLength(50);
  expectTidy(graph);
});

test("the same holds of any graph, with cycles and with many labels at one card", () => {
  const end = fc.nat(6);
  const links = fc.uniqueArray(fc.tuple(end, end, fc.nat(5)), {
    selector: ([from, to]) => `${from} ${to}`,
    size: "medium",
    maxLength: 20,
  });
  const property = fc.property(links, (pairs) =>
    expectTidy({
      cards: Array.from({ length: 7 }, (_, index) => card(`${index}`)),
      arrows: pairs
        .filter(([from, to]) => from !== to)
        .map(([from, to, label]) => ({
          from: `Kind ${from}`,
          to: `Kind ${to}`,
          label: "GET ".repeat(label),
          notes: [],
        })),
    }),
  );
  fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true });
});

test("the order of the documents changes no byte of the picture", async () => {
  const reversed = marketplace().split("---\n").reverse().join("---\n");
  expect(toSvg(await draw(reversed))).toBe(toSvg(await draw(marketplace())));
});

test("a crowded card keeps its marked rows, and a long name its two ends", () => {
  const rows = Array.from({ length: 20 }, (_, index) => ({ ...entry(`row-${index}`), generated: false, uses: [] }));
  rows[19].marks = ["invalid"];
  const svg = toSvg({ cards: [card(`start-${"x".repeat(240)}-end`, { rows })], arrows: [] });
  expect(svg).toMatch(/>start-x+…x+-end</);
  expect(svg).toContain("</tspan> row-19</text>");
  expect(svg).toContain("and 13 more");
});

test("Mermaid has the cards by namespace, the arrows and the marks", async () => {
  const lines = toMermaid(await graphOfFiles([example("graph")]))
    .split("\n")
    .map((line) => line.trim());
  expect(lines.slice(3, 7)).toEqual([
    "flowchart LR",
    'subgraph g0["infra"]',
    'n0("Gateway <b>edge</b><br><i>#42;.shop.example</i><br>↳ AuthorizationPolicy guard-edge<br>↳ AuthorizationPolicy guard-edge-deny<br>↳ EnvoyFilter guard-edge")',
    "end",
  ]);
  expect(lines).toContain('n2("ServiceAccount <b>admin</b> <b>(unprotected)</b>"):::unprotected');
  expect(lines).toContain('n6("ServiceAccount <b>db</b><br>TrafficTarget db<br>↳ AuthorizationPolicy smi-db")');
  expect(lines).toContain('n3 -->|"GET POST"| n5');
});

test.each(AWKWARD)("users' text adds nothing to the structure of SVG or Mermaid (%#)", (text) => {
  const everywhere = (text) => {
    const named = { ...entry(text), kind: text, namespace: text, notes: [text] };
    return {
      cards: [card(text, { ...named, detail: text, rows: [{ ...named, generated: true, uses: [] }] }), card("other")],
      arrows: [{ from: named.id, to: "Kind other", label: text, notes: [text] }],
    };
  };
  const tagsOf = (svg) => svg.replace(/"[^"<]*"/g, '""').match(/<[^>]*>/g);
  const svg = toSvg(everywhere(text));
  expect(tagsOf(svg)).toEqual(tagsOf(toSvg(everywhere("plain"))));
  expect(svg.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]|&(?!amp;|lt;|gt;|quot;|#39;)/u);

  expect(toMermaid(everywhere(text))).not.toContain("direction TB");
  const syntaxOf = (chart) => chart.replace(/#\d+;|[\p{L}\p{N} ,./-]/gu, "");
  expect(syntaxOf(toMermaid(everywhere(text)))).toBe(syntaxOf(toMermaid(everywhere("plain"))));
});
