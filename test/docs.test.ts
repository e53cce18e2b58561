import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dir, "..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const filesMatching = (pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)];
const settingsIn = (text) => text.match(/\bMESHWRIGHT_(?!TEST_|BENCH_)[A-Z_]*[A-Z]\b/g) ?? [];
const withoutCode = (text) => text.replace(/^```.*?^```/gms, "");

const PAGES = ["README.md", ...filesMatching("docs/*.md")];

test("the manual lists each setting that the source reads, once, and speaks of no other", () => {
  const used = new Set(filesMatching("{shared,functions,cli}/**/*.ts").flatMap((file) => settingsIn(read(file))));
  const listed = settingsIn((read("docs/settings.md").match(/^\| `\w+`/gm) ?? []).join());
  expect(listed.sort()).toEqual([...used].sort());
  expect(PAGES.flatMap((page) => settingsIn(read(page))).filter((name) => !used.has(name))).toEqual([]);
});

test("every link in the manual leads somewhere", () => {
  const anchorOf = (heading) =>
    heading
      .replace(/^#+ |[^\w -]/g, "")
      .replaceAll(" ", "-")
      .toLowerCase();
  const leadsNowhere = (page, link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return anchor && !(withoutCode(read(target)).match(/^#+ .*/gm) ?? []).map(anchorOf).includes(anchor);
  };
  const broken = [...PAGES, "CHANGELOG.md", "CONTRIBUTING.md"].flatMap((page) =>
    [...withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)]
      .filter(([, link]) => leadsNowhere(page, link))
      .map(([, link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README leads to every page", () => {
  expect(PAGES.slice(1).filter((page) => !read("README.md").includes(`(${page}`))).toEqual([]);
});
