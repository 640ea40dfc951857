/** A change as the checks on it and a reviewer read it: the texts of its files, or one patch. */
import { join } from "node:path"
import { Effect } from "effect"
import type { FileChange } from "../../model/change/Roles.ts"
import { type Repo, ask, decoded, git, shown } from "../git/Git.ts"
import { type Steps, type Task, changedAfter } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import type * as Ledger from "../recovery/Ledger.ts"
import type { TreePair, Trials } from "../Workspace.ts"

const mostBytesOfFile = 2_000_000
const mostBytesRead = 64_000_000
/** Git is quicker at reading more. */
const mostLooseObjects = 20

/** The texts of those blobs that are text, as far as the limits allow. */
const textsOf = Effect.fnUntraced(function* (
  repo: Repo,
  ids: ReadonlyArray<string>,
): Steps<ReadonlyMap<string, string>> {
  const texts = new Map<string, string>()
  const others: Array<string> = []
  for (const id of ids) {
    const bytes = ids.length > mostLooseObjects ? undefined : Objects.readLoose(repo, "blob", id)
    if (bytes === undefined) others.push(id)
    else if (!bytes.includes("\0")) texts.set(id, decoded(bytes))
  }
  if (others.length === 0) return texts
  const sizes = yield* git(repo, ["cat-file", "--batch-check"], { stdin: `${others.join("\n")}\n` })
  let total = 0
  const wanted = [...sizes.matchAll(/^(\w+) blob (\d+)$/gm)]
    .map(([, id = "", size]) => ({ id, size: Number(size) }))
    .toSorted((a, b) => a.size - b.size)
    .filter(({ size }) => size <= mostBytesOfFile && (total += size) <= mostBytesRead)
  if (wanted.length === 0) return texts
  const all = yield* git(repo, ["cat-file", "--batch"], { stdin: wanted.map(({ id }) => `${id}\n`).join("") })
  let at = 0
  for (const { id, size } of wanted) {
    const start = all.indexOf("\n", at) + 1
    const bytes = all.slice(start, start + size)
    if (!bytes.includes("\0")) texts.set(id, decoded(bytes))
    at = start + size + 1
  }
  return texts
})

export const files = Effect.fnUntraced(function* (repo: Repo, trees: TreePair): Steps<ReadonlyArray<FileChange>> {
  const edits = yield* Trees.diff(repo, trees.before, trees.after)
  const ids = edits.flatMap(({ before, after }) => [before, after].flatMap((entry) => entry?.slice(7) ?? []))
  const texts = yield* textsOf(repo, [...new Set(ids)])
  const textOf = (entry: Trees.Entry): string | undefined =>
    entry === null ? undefined : (texts.get(entry.slice(7)) ?? "")
  return edits.map(({ path, before, after }) => ({
    path: shown(repo, path),
    before: textOf(before),
    after: textOf(after),
  }))
})

/** What a model can read in one prompt, with room to work. */
const mostPatchBytes = 300_000

/** The patch between two trees or commits. One that is too long begins with a list of all its files. */
export const patch = Effect.fnUntraced(function* (repo: Repo, { before, after }: TreePair): Steps<string> {
  const show = (format: string, limit: number): Task<string> =>
    git(repo, ["diff-tree", "-r", "-M", format, before, after], { limit })
  const whole = yield* show("-p", mostPatchBytes)
  if (whole.length <= mostPatchBytes) return decoded(whole)
  const stat = (yield* show("--numstat", 30_000)).slice(0, 30_000)
  const start = whole.slice(0, whole.lastIndexOf("\n", mostPatchBytes))
  const more = `git --git-dir=${repo.gitDir} diff ${before} ${after} -- PATH`
  return `${decoded(`${stat}\n\n${start}`)}\n… cut short. Read the files that are missing with: ${more}`
})

export const patchSince = Effect.fnUntraced(function* (
  { repo, place }: Ledger.Site,
  { commits, turnId }: Parameters<Trials["patchSince"]>[0],
): Steps<string> {
  const first = commits.length === 0 ? undefined : yield* ask(repo, "merge-base", "--octopus", ...commits)
  const start = first === undefined ? Refs.privateRef(place.goalId, "turns", turnId, "start") : `${first}^`
  const before =
    (yield* ask(repo, "rev-parse", "--quiet", "--verify", start)) ?? (yield* Trees.edited(repo, undefined, []))
  return yield* patch(repo, { before, after: first === undefined ? (yield* Snapshot.take(repo)).tree : "HEAD" })
})

/** The kernel dates files by a clock that can be one tick behind. */
const fileClockLagMs = 10

/** What has changed in the project folder since a time, for work that was done outside any turn. */
export const since = Effect.fnUntraced(function* (repo: Repo, time: number): Steps<ReadonlyArray<FileChange>> {
  const { head, tree } = yield* Snapshot.take(repo)
  const until = `--until=${new Date(time).toISOString().replace(/\.\d+Z/, "Z")}`
  const base = head && ((yield* git(repo, ["rev-list", "-1", "--first-parent", until, head])) || head)
  const all = yield* Trees.diff(repo, base ?? (yield* Trees.edited(repo, undefined, [])), tree)
  const recent = yield* Effect.filter(all, ({ path }) =>
    changedAfter(time - fileClockLagMs, join(repo.top, decoded(path)), time),
  )
  // With no commit to compare with, only the names are known.
  if (base === undefined) return recent.map(({ path }) => ({ path: shown(repo, path), before: "" }))
  return yield* files(repo, { before: yield* Trees.edited(repo, tree, Trees.reversed(recent)), after: tree })
})
