/** Reads an earlier revision of a Git repository. Neither the working tree nor the index nor any ref is written. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../input-error.ts";
import { runProgram } from "./build.ts";

export interface Revision {
  /** As the user wrote it. */
  name: string;
  commit: string;
  /** The top of the working tree. */
  root: string;
}

async function tryGit(cwd: string, args: string[], env?: Record<string, string>): Promise<string | undefined> {
  const result = await runProgram("git", args, { cwd, env: { GIT_OPTIONAL_LOCKS: "0", ...env } });
  return result.status === "done" ? result.stdout : undefined;
}

async function git({ name, root }: Revision, args: string[], env?: Record<string, string>): Promise<string> {
  const output = await tryGit(root, args, env);
  if (output === undefined) throw new InputError(name, `\`git ${args[0]}\` fails in ${root}; is all of it fetched?`);
  return output;
}

/** Returns the top of the working tree that holds the folder, if there is one. */
export async function findGitRoot(folder: string): Promise<string | undefined> {
  return (await tryGit(folder, ["rev-parse", "--show-toplevel"]))?.replace(/\n$/, "");
}

export async function findRevision(name: string, root: string): Promise<Revision | undefined> {
  const commit = await tryGit(root, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);
  return commit === undefined ? undefined : { name, root, commit: commit.trim() };
}

/** Writes the revision's files into a folder. `git archive` would leave out those that are marked `export-ignore`. */
export async function exportRevision(revision: Revision, folder: string): Promise<void> {
  const env = { GIT_INDEX_FILE: `${folder}.index`, GIT_LFS_SKIP_SMUDGE: "1" };
  await mkdir(folder, { recursive: true });
  await git(revision, ["read-tree", "--no-sparse-checkout", revision.commit], env);
  await git(revision, ["checkout-index", "--all", `--prefix=${folder}/`], env);

  for (const entry of (await git(revision, ["ls-files", "--stage", "-z"], env)).split("\0")) {
    const [, commit, path = ""] = /^160000 (\w+) \d\t(.*)/s.exec(entry) ?? [];
    const root = join(revision.root, path);
    // A submodule that is not checked out is empty on both sides.
    if (commit && existsSync(join(root, ".git")))
      await exportRevision({ ...revision, commit, root }, join(folder, path));
  }
}

/** Lists the paths, from the top, in which the working tree differs from the revision. Ignored files do not count. */
export async function listChangedPaths(revision: Revision): Promise<string[]> {
  // `git diff` would refresh the index. This command may list a file that was only touched.
  const changed = await git(revision, ["diff-index", "--name-only", "--no-renames", "-z", revision.commit, "--"]);
  const untracked = await git(revision, ["ls-files", "--others", "--exclude-standard", "-z"]);
  return (changed + untracked).split("\0").filter(Boolean);
}
