/** Changes that loopx itself makes to a file as it commits, such as a tick in the plan, and moving ticks past other edits. */
import { Buffer } from "node:buffer"
import { Effect } from "effect"
import { limits } from "../model/plan/Reading.ts"
import { carryTicks } from "../model/plan/Ticking.ts"
import { type Repo, attempt, git, raw, records } from "./Git.ts"
import type { Steps, Task } from "./Task.ts"
import * as Trees from "./Trees.ts"
import type { Rewrite } from "./Workspace.ts"

/** Raw, and nothing for what is no file or is too large for a plan. */
const contentOf = Effect.fnUntraced(function* (repo: Repo, entry: Trees.Entry): Steps<string | undefined> {
  if (!entry?.startsWith("100")) return undefined
  const { code, stdout } = yield* attempt(repo, ["cat-file", "blob", entry.slice(7)], { limit: limits.bytes + 1 })
  return code === 0 && stdout.length <= limits.bytes ? stdout : undefined
})

const stored = (repo: Repo, like: string, content: string): Task<string> =>
  Effect.map(git(repo, ["hash-object", "-w", "--stdin"], { stdin: content }), (id) => `${like.slice(0, 6)} ${id}`)

/** What the rewrite does to a tree: nothing where the tree lacks the file. */
export const editsOf = Effect.fnUntraced(function* (
  repo: Repo,
  tree: string,
  rewrite: Rewrite | undefined,
): Steps<Trees.Edits> {
  if (rewrite === undefined) return []
  const path = repo.prefix + raw(rewrite.path)
  const listed = yield* git(repo, ["ls-tree", "--full-tree", "-z", tree, "--", `:(literal)${path}`])
  const before = /^(\d+) blob (\w+)/.exec(listed)?.slice(1).join(" ") ?? null
  const content = yield* contentOf(repo, before)
  if (before === null || content === undefined) return []
  const changed = Buffer.from(yield* rewrite.apply(Buffer.from(content, "latin1"))).toString("latin1")
  return changed === content ? [] : [{ path, before, after: yield* stored(repo, before, changed) }]
})

/** A copy of a commit with the rewrite in it, if that changes anything. */
export const amended = Effect.fnUntraced(function* (
  repo: Repo,
  commit: string,
  rewrite: Rewrite | undefined,
): Steps<{ readonly commit: string; readonly tree: string } | undefined> {
  const edits = yield* editsOf(repo, commit, rewrite)
  if (edits.length === 0) return undefined
  const { parent } = yield* Trees.linksOf(repo, commit)
  const [tree, message] = [yield* Trees.edited(repo, commit, edits), yield* Trees.messageOf(repo, commit)]
  return { commit: yield* Trees.commit(repo, { tree, parent, message }, true), tree }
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
