/** Changes that loopx itself makes to a file as it commits, such as a tick in the plan, and moving ticks past other edits. */
import { Buffer } from "node:buffer"
import { posix } from "node:path"
import { Effect } from "effect"
import { limits } from "../../model/plan/Reading.ts"
import { carryTicks } from "../../model/plan/Ticking.ts"
import type { DiffSize } from "../../model/Turn.ts"
import { type Repo, git, raw, records } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import * as Trees from "../git/Trees.ts"
import type { Rewrite } from "../Workspace.ts"

/** Raw, and nothing for what is no file or is too large for a plan. */
const contentOf = (repo: Repo, entry: Trees.Entry): Task<string | undefined> =>
  entry?.startsWith("100") ? Objects.read(repo, "blob", entry.slice(7), limits.bytes) : Effect.undefined

const stored = (repo: Repo, like: string, content: string): Task<string> =>
  Effect.map(Objects.write(repo, "blob", content), (id) => `${like.slice(0, 6)} ${id}`)

export interface Rewritten {
  readonly tree: string
  readonly edit: Trees.Edit
  /** How many lines it changed, where that is plain without asking git. */
  readonly lines: number | undefined
}

/** A tree with the rewrite made in it: nothing where it lacks the file, or where that changes nothing. */
export const applied = Effect.fnUntraced(function* (
  repo: Repo,
  tree: string,
  rewrite: Rewrite | undefined,
  above = "",
): Steps<Rewritten | undefined> {
  if (rewrite === undefined) return undefined
  const path = raw(posix.normalize(repo.prefix + rewrite.path))
  const [name, ...below] = path.slice(above.length).split("/")
  const listing = (yield* Objects.read(repo, "tree", tree)) ?? ""
  const entries = listing.matchAll(new RegExp(`(\\d+) ([^\\0]+)\\0(.{${tree.length / 2}})`, "gsy"))
  const entry = [...entries].find((each) => each[2] === name)
  if (entry === undefined) return undefined
  const [whole, mode, , bytes = ""] = entry
  const [id, end] = [Buffer.from(bytes, "latin1").toString("hex"), entry.index + whole.length]
  const treeWith = (other: string): Task<string> => {
    const link = Buffer.from(other, "hex").toString("latin1")
    return Objects.write(repo, "tree", listing.slice(0, end - link.length) + link + listing.slice(end))
  }
  if (below.length > 0) {
    const inner = mode === "40000" ? yield* applied(repo, id, rewrite, `${above}${name}/`) : undefined
    return inner && { ...inner, tree: yield* treeWith(inner.tree) }
  }
  const before = `${mode} ${id}`
  const content = yield* contentOf(repo, before)
  if (content === undefined) return undefined
  const changed = Buffer.from(yield* rewrite.apply(Buffer.from(content, "latin1"))).toString("latin1")
  if (changed === content) return undefined
  const after = yield* stored(repo, before, changed)
  const [old, now] = [content.split("\n"), changed.split("\n")]
  const isPlain = old.length === now.length && !content.includes("\0")
  const lines = isPlain ? now.filter((line, at) => line !== old[at]).length : undefined
  return { tree: yield* treeWith(after.slice(7)), edit: { path, before, after }, lines }
})

/** A copy of a commit with the rewrite in it, if that changes anything. */
export const amended = Effect.fnUntraced(function* (
  repo: Repo,
  commit: string,
  rewrite: Rewrite | undefined,
): Steps<{ readonly commit: string; readonly tree: string; readonly size: DiffSize | undefined } | undefined> {
  const original = yield* Trees.readCommit(repo, commit)
  const rewritten = yield* applied(repo, original.tree, rewrite)
  if (rewritten === undefined) return undefined
  const { tree, edit, lines } = rewritten
  const base = yield* Trees.treeOf(repo, original.parent)
  const edits = yield* Trees.diff(repo, base, original.tree)
  const size =
    lines === undefined || Trees.pathsOf(edits).includes(edit.path)
      ? undefined
      : yield* Trees.measure(repo, base, tree, [...edits, { ...edit, insertions: lines, deletions: lines }])
  return { commit: yield* Trees.withTree(repo, commit, tree), tree, size }
})

/** The file `other` with the change from `from` to `to` made in it, if that is only to the boxes of a Markdown file. */
export const withTicks = Effect.fnUntraced(function* (
  repo: Repo,
  path: string,
  { from, to, other }: Readonly<Record<"from" | "to" | "other", Trees.Entry>>,
): Steps<Trees.Edit | undefined> {
  if (other === null || !/\.(md|markdown|txt)$|^[^.]*$/i.test(path)) return undefined
  const [before, after, current] = yield* Effect.forEach([from, to, other], (entry) => contentOf(repo, entry))
  if (before === undefined || after === undefined || current === undefined) return undefined
  const content = carryTicks(before, after, current)
  return content === undefined ? undefined : { path, before: other, after: yield* stored(repo, other, content) }
})

/** During a merge: the resolution of a file that conflicts only because one side ticked boxes in it. */
export const resolution = Effect.fnUntraced(function* (repo: Repo, path: string): Steps<Trees.Edit | undefined> {
  const stages = records(yield* git(repo, ["ls-files", "--unmerged", "-z"])).filter((line) =>
    line.endsWith(`\t${path}`),
  )
  const [from = null, ours = null, theirs = null] = stages.map((line) => line.split(" ", 2).join(" "))
  return (
    (yield* withTicks(repo, path, { from, to: theirs, other: ours })) ??
    (yield* withTicks(repo, path, { from, to: ours, other: theirs }))
  )
})
