/** The functions' own routes, and a few for the person who is trying them. */
import { Hono } from "hono";
import { PING } from "../../shared/events/knative.ts";
import { formatObjects } from "../report.ts";
import { pageRoutes } from "./page/page.ts";
import type { DevSession } from "./session.ts";

const LOOPBACK_NAMES = new Set(["127.0.0.1", "localhost", "[::1]"]);

export function devRoutes(session: DevSession): Hono {
  return new Hono()
    .use(async (c, next) => {
      // A web page can point its own name at 127.0.0.1, and would then be allowed to read the answers.
      if (LOOPBACK_NAMES.has(new URL(c.req.url).hostname)) return next();
      return c.text("the dev server answers only requests addressed to 127.0.0.1 or localhost\n", 403);
    })
    .route("/", pageRoutes(session))
    .get("/objects", (c) => {
      if (!session.simulation) return c.text("the objects are in the cluster: use kubectl\n", 404);
      const { kind, namespace, output } = c.req.query();
      const objects = session.simulation.objects
        .filter((object) => !kind || object.kind.toLowerCase() === kind.toLowerCase())
        .filter((object) => !namespace || object.metadata.namespace === namespace)
        .map(session.redact);
      if (output !== "json") return c.text(formatObjects(objects, "yaml"));
      return c.body(formatObjects(objects, "json"), 200, { "Content-Type": "application/json" });
    })
    .all("*", async (c) => {
      const response = await session.app.fetch(c.req.raw);
      if (c.req.method === "POST") {
        const request = ["POST", c.req.path, c.req.header("ce-type")].filter(Boolean).join(" ");
        session.journal.record(`${request}: ${response.status}`, { trouble: !response.ok });
      }
      return response;
    });
}

/** Shell commands that work as they stand. */
export function suggestRequests({ app, simulation }: DevSession, url: string): string[] {
  const headers = ["ce-specversion: 1.0", "ce-id: 1", "ce-source: /curl", `ce-type: ${PING}`];
  const ping = `curl -i -X POST ${url}/${app.functions[0]?.name} ${headers.map((header) => `-H '${header}'`).join(" ")}`;
  if (!simulation) return [`curl ${url}/metrics`, ping];
  const [shown] = simulation.changes.filter(({ action }) => action === "created").concat(simulation.changes);
  return [`curl '${url}/objects${shown ? `?kind=${encodeURIComponent(shown.object.kind)}` : ""}'`, ping];
}
