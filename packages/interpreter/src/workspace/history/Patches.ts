/** What a past turn changed: its files, and their patches. For a turn that delivered, that is all of its work. */
import { Effect } from "effect"
import type { ChangedFile } from "../../model/ChangedFile.ts"
import { plural } from "../../model/Words.ts"
import { type Repo, decoded, git, shown, succeeds } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Trees from "../git/Trees.ts"
import type { PastTurn } from "../Workspace.ts"

/** Two trees, or one commit. */
export type Range = readonly [from: string, to?: string]

/** The files at a turn's start and end, and the agent in whose worktree it ran. */
export const snapshotsOf = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  turnId: string,
): Steps<{ readonly range: Range; readonly endRef: string; readonly agent: string | undefined } | undefined> {
  const base = Refs.privateRef(goalId, "turns", turnId)
  const refs = yield* Refs.read(repo, base)
  const [start, end] = [refs.get(`${base}/start`), refs.get(`${base}/end`)]
  const agent = [...refs.keys()]
    .find((ref) => ref.startsWith(`${base}/worktree/`))
    ?.split("/")
    .at(-1)
  return start && end ? { range: [start, end], endRef: `${base}/end`, agent } : undefined
})

/** Undefined where this repository knows nothing of the turn. */
export const rangeOf = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  { turnId, work, accepted, commit }: PastTurn,
): Steps<Range | undefined> {
  if (commit !== undefined && (yield* succeeds(repo, ["cat-file", "-e", "--end-of-options", commit]))) return [commit]
  const done = accepted && work ? yield* Refs.readOne(repo, Refs.privateRef(goalId, "done", work)) : undefined
  return done ? [done] : (yield* snapshotsOf(repo, goalId, turnId))?.range
})

const describe = (repo: Repo, change: Trees.Change): ChangedFile => {
  const { path, from, before, after, insertions, deletions, binary } = change
  const status = before === null ? "added" : after === null ? "deleted" : from === path ? "modified" : "renamed"
  return {
    path: shown(repo, path),
    status,
    ...(status === "renamed" && { old_path: shown(repo, from) }),
    ...(before !== null && { old_mode: before.slice(0, 6) }),
    ...(after !== null && { new_mode: after.slice(0, 6) }),
    insertions,
    deletions,
    binary,
  }
}

export const files = (repo: Repo, range: Range): Task<ReadonlyArray<ChangedFile>> =>
  Effect.map(Trees.changes(repo, ...range), (changes) => changes.map((change) => describe(repo, change)))

/** What is read of any patch, and what is shown of a whole turn's. */
const mostReadBytes = 32_000_000
const mostShownBytes = 200_000
/** A file keeps at least this much, so that none vanishes. */
const leastShareBytes = 1_000

const read = Effect.fnUntraced(function* (repo: Repo, [from, to]: Range): Steps<{ text: string; rest: string }> {
  const range = to === undefined ? ["--root", "--no-commit-id", from] : [from, to]
  const text = yield* git(repo, ["diff-tree", "-p", "-M", ...range, "--"], { limit: mostReadBytes })
  if (text.length <= mostReadBytes) return { text: text && `${text}\n`, rest: "" }
  const command = to === undefined ? `git show ${from}` : `git diff ${from} ${to}`
  const start = text.slice(0, text.lastIndexOf("\n", mostReadBytes) + 1)
  return { text: start, rest: `… cut short. For all of it: ${command}\n` }
})

/** The size to which the longest parts have to be cut for all to fit. */
const shareOf = (sizes: ReadonlyArray<number>): number => {
  let left = mostShownBytes
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    if (size * (sizes.length - at) > left) return Math.max(left / (sizes.length - at), leastShareBytes)
    left -= size
  }
  return Infinity
}

/** Every file's patch. Where they are too long together, the longest are cut, and each says by how much. */
export const whole = Effect.fnUntraced(function* (repo: Repo, range: Range, turnId: string): Steps<string> {
  const { text, rest } = yield* read(repo, range)
  const parts = text.split(/(?<=\n)(?=diff --git )/)
  const share = shareOf(parts.map((part) => part.length))
  const shortened = parts.map((part) => {
    if (part.length <= share) return decoded(part)
    const end = part.lastIndexOf("\n", share) + 1 || part.indexOf("\n") + 1
    const hidden = plural(part.slice(end).split("\n").length - 1, "more line")
    return `${decoded(part.slice(0, end))}… cut short, ${hidden}. For all of this file: loopx log ${turnId} --file PATH\n`
  })
  return shortened.join("") + rest
})

/** Undefined where the turn did not change that file. A renamed one goes by either name. */
export const ofFile = Effect.fnUntraced(function* (repo: Repo, range: Range, name: string): Steps<string | undefined> {
  const changes = yield* Trees.changes(repo, ...range)
  const change =
    changes.find(({ path }) => shown(repo, path) === name) ?? changes.find(({ from }) => shown(repo, from) === name)
  if (change === undefined) return undefined
  // Trees of just this file, since not every path can be an argument.
  const treeOf = (path: string, after: Trees.Entry): Task<string> =>
    Trees.edited(repo, undefined, [{ path, before: null, after }])
  const sides = [yield* treeOf(change.from, change.before), yield* treeOf(change.path, change.after)] as const
  const { text, rest } = yield* read(repo, sides)
  return decoded(text) + rest
})
