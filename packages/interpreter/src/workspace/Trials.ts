/** Reads a work's change, and runs something on altered files, which are then put back, also after a kill. */
import { join } from "node:path"
import { Effect, Schema } from "effect"
import type { FileChange } from "../model/change/Roles.ts"
import { type Repo, attempt, decoded, git, records, shown } from "./Git.ts"
import * as Refs from "./Refs.ts"
import * as HiddenFiles from "./HiddenFiles.ts"
import * as LooseObjects from "./LooseObjects.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, type Task, readJson, remove, writeJson } from "./Task.ts"
import * as Trees from "./Trees.ts"
import type * as WorkRecords from "./WorkRecords.ts"
import type { Alteration, TreePair, Trials } from "./Workspace.ts"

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
    const bytes = ids.length > mostLooseObjects ? undefined : LooseObjects.read(repo, "blob", id)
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
  const readable = { ...repo, settings: [...repo.settings, "core.quotePath=false"] }
  const show = (format: string, limit: number): Task<string> =>
    git(readable, ["diff-tree", "-r", "-M", format, before, after], { limit })
  const whole = yield* show("-p", mostPatchBytes)
  if (whole.length <= mostPatchBytes) return decoded(whole)
  const stat = (yield* show("--numstat", 30_000)).slice(0, 30_000)
  const start = whole.slice(0, whole.lastIndexOf("\n", mostPatchBytes))
  const more = `git --git-dir=${repo.gitDir} diff ${before} ${after} -- PATH`
  return `${decoded(`${stat}\n\n${start}`)}\n… cut short. Read the files that are missing with: ${more}`
})

/** How the working tree stood before it was altered. */
const Before = Schema.Struct({
  turnId: Schema.String,
  tree: Schema.String,
  head: Schema.optional(Schema.String),
  branch: Schema.optional(Schema.String),
  staged: Schema.Boolean,
  unseen: Schema.Array(Schema.String),
})

const recordIn = (home: string): string => join(home, "trial.json")

/** A reviewer may have committed, or switched branches. */
const restoreHead = Effect.fnUntraced(function* (
  repo: Repo,
  was: typeof Before.Type,
  now: Snapshot.Status,
): Steps<void> {
  const moved = now.head !== was.head || now.branch !== was.branch
  if (was.head === undefined || !(moved || (now.staged && !was.staged))) return
  const ref = was.branch === undefined ? "HEAD" : `refs/heads/${was.branch}`
  yield* git(repo, ["update-ref", "--no-deref", "-m", "loopx: put back", ref, was.head])
  if (was.branch !== undefined) yield* git(repo, ["symbolic-ref", "HEAD", ref])
  yield* attempt(repo, ["reset", "--quiet"])
})

/** Gives the ref under which what it overwrote is kept, if that was anything but `expected`. */
const restore = Effect.fnUntraced(function* (
  { repo, home, place, mode }: WorkRecords.Site,
  { expected, afterKill }: { readonly expected?: string; readonly afterKill: boolean },
): Steps<string | undefined> {
  const was = yield* readJson(recordIn(home), Before)
  if (was === undefined) return undefined
  // What has happened in the owner's folder since a kill may be the owner's doing, and no trial alters files there.
  if (afterKill && mode !== "worktree") return yield* Effect.as(remove(recordIn(home)), undefined)
  const now = yield* Snapshot.take(repo)
  const wasUnseen = Snapshot.within(was.unseen)
  const made = (yield* Trees.diff(repo, was.tree, now.tree)).filter(
    ({ path, before }) => before !== null || !wasUnseen(path),
  )
  const ref =
    made.length > 0 && now.tree !== expected ? Refs.privateRef(place.goalId, "turns", was.turnId, "dropped") : undefined
  if (ref !== undefined)
    yield* Refs.write(repo, { [ref]: yield* Trees.bundle(repo, made, `Edits dropped in ${was.turnId}`) })
  if (mode === "worktree" || mode === "branch") yield* restoreHead(repo, was, now)
  yield* Trees.checkOut(repo, Trees.reversed(made))
  return yield* Effect.as(remove(recordIn(home)), ref)
})

/** Undoes what a killed process left altered or set aside. */
export const recover = (site: WorkRecords.Site): Task<void> =>
  Effect.andThen(restore(site, { afterKill: true }), HiddenFiles.putBack(site))

/** A syntax error in every language. */
const spoiledText = ")]} loopx is seeing whether this test can fail ((\n"

const editsFor = Effect.fnUntraced(function* (
  repo: Repo,
  { trees, takeBack = [], spoil }: Alteration,
): Steps<Trees.Edits> {
  if (trees === undefined) return []
  const named = new Set(takeBack)
  const made = named.size === 0 ? [] : yield* Trees.diff(repo, trees.before, trees.after)
  const undo = Trees.reversed(made.filter(({ path }) => named.has(shown(repo, path))))
  if (spoil === undefined) return undo
  const blob = yield* git(repo, ["hash-object", "-w", "--stdin"], { stdin: spoiledText })
  const spoiled = records(yield* git(repo, ["ls-tree", "-r", "-z", trees.after])).flatMap((record) => {
    const [, mode, id, path = ""] = /^(100\d+) blob (\w+)\t(.*)$/s.exec(record) ?? []
    return mode && spoil(shown(repo, path)) ? [{ path, before: `${mode} ${id}`, after: `${mode} ${blob}` }] : []
  })
  return [...undo, ...spoiled]
})

export const altered = Effect.fnUntraced(function* <A>(
  site: WorkRecords.Site,
  alteration: Alteration,
  run: Task<A>,
): Steps<{ readonly result: A; readonly dropped: string | undefined }> {
  const { repo, home } = site
  const { tree, head, branch, staged, unseen } = yield* Snapshot.take(repo)
  const edits = yield* editsFor(repo, alteration)
  const expected = yield* Trees.edited(repo, tree, edits)
  let dropped: string | undefined
  const result = yield* writeJson(recordIn(home), {
    turnId: alteration.turnId,
    tree,
    head,
    branch,
    staged,
    unseen,
  }).pipe(
    Effect.andThen(Trees.checkOut(repo, edits)),
    Effect.andThen(run),
    Effect.onExit(() => Effect.map(restore(site, { expected, afterKill: false }), (ref) => void (dropped = ref))),
  )
  return { result, dropped }
})

export const patchSince = Effect.fnUntraced(function* (
  { repo, place }: WorkRecords.Site,
  { commits, turnId }: Parameters<Trials["patchSince"]>[0],
): Steps<string> {
  const idOf = (...args: ReadonlyArray<string>): Task<string | undefined> =>
    Effect.map(attempt(repo, args), ({ code, stdout }) => (code === 0 ? stdout.trim() : undefined))
  const first = commits.length === 0 ? undefined : yield* idOf("merge-base", "--octopus", ...commits)
  const start = first === undefined ? Refs.privateRef(place.goalId, "turns", turnId, "start") : `${first}^`
  const before = (yield* idOf("rev-parse", "--quiet", "--verify", start)) ?? (yield* Trees.edited(repo, undefined, []))
  return yield* patch(repo, { before, after: first === undefined ? (yield* Snapshot.take(repo)).tree : "HEAD" })
})
