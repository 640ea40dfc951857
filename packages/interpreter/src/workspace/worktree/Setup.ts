/** What a worktree needs beside the committed files: copies of ignored ones, and the set-up command's work. */
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { dirname, isAbsolute, join, resolve } from "node:path"
import { Effect, FileSystem } from "effect"
import { Fault, Text } from "@loopx/core"
import { type CheckResult, passed } from "../../model/CheckResult.ts"
import { listed } from "../../model/Words.ts"
import type { Checker } from "../Checker.ts"
import { generatedFolders } from "../git/FileKinds.ts"
import { projectFolder, type Repo, decoded, git, records, shown } from "../git/Git.ts"
import { type Steps, type Task, exists, modifiedAt, remove } from "../git/Io.ts"
import * as Snapshot from "../git/Snapshot.ts"
import type { Place } from "../Workspace.ts"
import * as Worktrees from "./Worktrees.ts"

/** A worktree, and the owner's checkout of the same repository. */
export interface Pair {
  readonly project: Repo
  readonly worktree: Repo
  readonly place: Place
}

const listFiles = (repo: Repo, ...args: ReadonlyArray<string>): Task<ReadonlyArray<string>> =>
  Effect.map(git(repo, ["ls-files", "-z", ...args]), (output) => records(output).map(decoded))

/** A pattern that is given in the project folder, as seen from the top of the repository. */
const fromTop = (project: Repo, pattern: string): string =>
  pattern.replace(/^(!?)(?:\.?\/|(?=.+\/.))/, (_, not: string) => `${not}/${project.prefix}`)

const untrackedMatching = Effect.fnUntraced(function* (
  project: Repo,
  patterns: ReadonlyArray<string>,
): Steps<ReadonlyArray<string>> {
  if (patterns.length === 0) return []
  // `.env` does not mean the one in some dependency, or in another worktree.
  const unnamed = generatedFolders.filter((name) => !patterns.some((pattern) => pattern.split("/").includes(name)))
  const matching = patterns.map((pattern) => `--exclude=${pattern}`)
  const elsewhere = [...unnamed, ".loopx"].map((name) => `:(exclude,glob)**/${name}/**`)
  const found = yield* listFiles(project, "--others", "--ignored", ...matching, "--", ".", ...elsewhere)
  return found.filter((path) => !path.endsWith("/"))
})

/** The owner's untracked files that `copy` or `.worktreeinclude` names, both in the notation of `.gitignore`. */
export const wantedFiles = Effect.fnUntraced(function* (
  project: Repo,
  copy: ReadonlyArray<string> = [],
): Steps<ReadonlyArray<string>> {
  const fs = yield* FileSystem.FileSystem
  const linesOf = (folder: string): Effect.Effect<ReadonlyArray<string>> =>
    fs.readFileString(join(folder, ".worktreeinclude")).pipe(
      Effect.map((text) => text.split(/\r?\n/).filter((line) => /^[^#]/.test(line.trim()))),
      Effect.orElseSucceed(() => []),
    )
  const inProject = [...(project.prefix ? yield* linesOf(projectFolder(project)) : []), ...copy]
  const patterns = [...(yield* linesOf(project.top)), ...inProject.map((pattern) => fromTop(project, pattern))]
  return yield* untrackedMatching(project, patterns)
})

export const unmatched = (project: Repo, copy: ReadonlyArray<string>): Task<ReadonlyArray<string>> =>
  Effect.filter(
    copy.filter((pattern) => !pattern.startsWith("!") && !existsSync(join(projectFolder(project), pattern))),
    (pattern) => Effect.map(untrackedMatching(project, [fromTop(project, pattern)]), (found) => found.length === 0),
  )

/** Copies the wanted files that are missing from the worktree or have changed since. */
export const copyFiles = Effect.fnUntraced(function* ({ project, worktree, place }: Pair): Steps<void> {
  const fs = yield* FileSystem.FileSystem
  const wanted = yield* wantedFiles(project, place.copy)
  const tracked = new Set(wanted.length > 0 ? yield* listFiles(worktree) : [])
  const copy = Effect.fnUntraced(function* (path: string) {
    const [from, to] = [join(project.top, path), join(worktree.top, path)]
    if (tracked.has(path) || ((yield* modifiedAt(to)) ?? -1) >= ((yield* modifiedAt(from)) ?? 0)) return
    const link = yield* Effect.orElseSucceed(fs.readLink(from), () => undefined)
    yield* fs.makeDirectory(dirname(to), { recursive: true })
    yield* remove(to)
    // Any other link would let the agent write through it to the owner's files.
    const staysInside = link && !isAbsolute(link) && resolve(dirname(from), link).startsWith(`${project.top}/`)
    if (staysInside) return yield* fs.symlink(link, to)
    if (yield* exists(from)) yield* fs.copy(yield* fs.realPath(from), to)
  })
  yield* Effect.forEach(wanted, copy, { concurrency: 16, discard: true })
})

const lockfiles = [
  "*.lock",
  "*.lockb",
  "*.lockfile",
  "*[-.]lock.json",
  "*-lock.yaml",
  "npm-shrinkwrap.json",
  "go.mod",
  "go.sum",
  "requirements*.txt",
  "requirements/*.txt",
]

/** One that changes without its lockfile has to fail the set-up now, and not first in the landing's new worktree. */
const manifests = [
  "package.json",
  "pnpm-workspace.yaml",
  "pyproject.toml",
  "setup.py",
  "setup.cfg",
  "Cargo.toml",
  "Gemfile",
]

const lockfileDigest = Effect.fnUntraced(function* (worktree: Repo): Steps<string> {
  const fs = yield* FileSystem.FileSystem
  const named = [...lockfiles, ...manifests].map((name) => `:(glob)**/${name}`)
  const elsewhere = generatedFolders.map((name) => `:(exclude,glob)**/${name}/**`)
  const found = yield* listFiles(worktree, "--cached", "--others", "--exclude-standard", "--", ...named, ...elsewhere)
  const hash = createHash("sha256")
  for (const path of new Set(found.toSorted()))
    hash.update(`${path}\0`).update(yield* Effect.orElseSucceed(fs.readFile(join(worktree.top, path)), () => ""))
  return hash.digest("hex")
})

const setupTimeoutMs = 30 * 60_000

/** A worktree shares the repository's hooks and settings, which these tools would point at it. */
const installsNoHooks = { HUSKY: "0", LEFTHOOK: "0", SKIP_INSTALL_SIMPLE_GIT_HOOKS: "1" }

/** Runs the set-up command, unless it has passed on these lockfiles. Gives its result if it fails. */
export const refresh = Effect.fnUntraced(function* (
  { project, worktree, place }: Pair,
  checker: Checker["Service"],
): Steps<CheckResult | undefined> {
  const { setupCommand } = place
  if (setupCommand === undefined) return undefined
  const home = Worktrees.homeOf(project, place)
  const marker = yield* Worktrees.readMarker(home)
  const before = yield* lockfileDigest(worktree)
  if (marker?.setupCommand === setupCommand && marker.lockfiles?.includes(before)) return undefined
  // A set-up that fails or is killed may have removed what the last one installed.
  yield* Worktrees.writeMarker(home, { ...marker, lockfiles: [] })
  const result = yield* checker.run({
    command: setupCommand,
    cwd: projectFolder(worktree),
    timeoutMs: setupTimeoutMs,
    env: { LOOPX_PROJECT_DIR: projectFolder(project), ...installsNoHooks },
  })
  if (!passed(result)) return result
  const digests = [before, yield* lockfileDigest(worktree)]
  return yield* Effect.as(Worktrees.writeMarker(home, { ...marker, setupCommand, lockfiles: digests }), undefined)
})

export const failed = ({ command, exit_code, output }: CheckResult): Fault =>
  new Fault({
    code: "setup_failed",
    problem: `The set-up command ${exit_code === null ? "ran out of time" : `exited with ${exit_code}`} in the goal's worktree: ${Text.oneLine(Text.redact(command))}\n${Text.tail(output, 2_000)}\n`,
    hint: `${exit_code === 127 ? "Install the program that it did not find." : "It sees only committed files: commit what it needs, or add --copy FILE for one that git ignores."} Or give \`loopx start\` or \`loopx configure-goal\` another --setup-command, or "" for none.`,
  })

const clutter = /(^|\/)(\.DS_Store|\.idea|\.vscode|\.loopx|__pycache__|\.\w+_cache|coverage|[^/]*\.(log|swp))\/?$/

/** What the owner's folder has and the worktree lacks, in words. Whatever a failed check's `output` names comes first. */
export const probablyMissing = Effect.fnUntraced(function* (
  { project, worktree }: Pair,
  output: string,
): Steps<string | undefined> {
  const { unseen, untracked, dirty } = yield* Snapshot.status(project)
  const isNamed = (path: string): number => Number(output.includes(path.replace(/\/$/, "").replace(/.*\//, "")))
  const words = (paths: ReadonlyArray<string>): string =>
    listed(paths.map((path) => shown(project, path)).toSorted((a, b) => isNamed(b) - isNamed(a)))
  const absent = (paths: ReadonlyArray<string>): Task<ReadonlyArray<string>> =>
    Effect.filter(
      paths.filter((path) => !clutter.test(path)),
      (path) => Effect.map(exists(join(worktree.top, decoded(path))), (there) => !there),
    )
  const [ignored, uncommitted] = [yield* absent(unseen), [...dirty, ...(yield* absent(untracked))]]
  const sentences = [
    ignored.length > 0 &&
      `The worktree lacks what git ignores in your folder: ${words(ignored)}. Bring files over with --copy GLOB, and install or build with --setup-command CMD.`,
    uncommitted.length > 0 && `The worktree lacks your uncommitted changes to ${words(uncommitted)}.`,
  ]
  return sentences.filter(Boolean).join(" ") || undefined
})
