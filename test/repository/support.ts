/** Small repositories on disk. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { deployment, from, policy, selecting } from "../explain/support.ts";
import { PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { folderWith, meshwright } from "../support/cli.ts";

export const yaml = (...objects) =>
  objects
    .flat()
    .map((each) => stringify(each, { aliasDuplicateObjects: false }))
    .join("---\n");

export const LEDGER = yaml(deployment("ledger"));

export const allowing = (...accounts) =>
  yaml(
    policy("ledger", {
      ...selecting("ledger"),
      rules: [from({ principals: accounts.map((name) => `cluster.local/ns/shop/sa/${name}`) })],
    }),
  );

export const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  });

/** Writes the files, and deletes those that are `null`. */
export function edit(cwd, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    if (text === null) rmSync(join(cwd, name));
    else writeFileSync(join(cwd, name), text);
  }
}

/** A Git repository with `committed` on the branch `main`, and `edits` in its working tree. */
export function repository(committed, edits = {}) {
  const cwd = folderWith(committed);
  git(cwd, "init", "--quiet", "--initial-branch=main");
  git(cwd, "add", "--all");
  git(cwd, "commit", "--quiet", "--message=base");
  edit(cwd, edits);
  return cwd;
}

export const run = (cwd, args, options = {}) => meshwright(args, { cwd, env: { PATH: PATH_WITH_TOOLS }, ...options });

/** Compares the working tree with `main`. `lines` has the code and the summary of each line. */
export async function review(cwd, ...args) {
  const result = await run(cwd, ["diff", "--base", "main", "--fail-on", "widen", "-o", "json", ...args]);
  const { access = [], objects = [] } = result.stdout ? JSON.parse(result.stdout) : {};
  return { ...result, access, objects, lines: access.map(({ code, summary }) => `${code}: ${summary}`) };
}

export const CHART = {
  "chart/Chart.yaml": "apiVersion: v2\nname: ledger\nversion: 1.0.0\n",
  "chart/values.yaml": "callers: [web]\nreplicas: 1\n",
  "chart/templates/app.yaml": LEDGER,
  "chart/templates/policy.yaml": `# Who may call.
{{- if .Values.callers }}
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: {{ .Release.Name }}, namespace: shop }
spec:
  rules:
    - from:
        - source:
            principals:
            {{- range .Values.callers }}
              - cluster.local/ns/shop/sa/{{ . }}
            {{- end }}
{{- end }}
`,
};

export const OVERLAYS = {
  "base/kustomization.yaml": "resources: [app.yaml, policy.yaml]\n",
  "base/app.yaml": LEDGER,
  "base/policy.yaml": `# The ledger's callers.\n\n${allowing("web")}`,
  "prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\n",
};

export const ASK = ["--from", "shop/web", "--to", "shop/ledger", "--port", "8080"];
