/** Changes that loopx itself makes to a file as it commits, such as a tick in the plan, and moving ticks past other edits. */
import { Buffer } from "node:buffer"
import { posix } from "node:path"
import { Effect } from "effect"
import { limits } from "../../model/plan/Reading.ts"
import { carryTicks } from "../../model/plan/Ticking.ts"
import { type Repo, attempt, git, raw, records, terminated } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import * as Trees from "../git/Trees.ts"
import type { Rewrite } from "../Workspace.ts"

/** Raw, and nothing for what is no file or is too large for a plan. */
const contentOf = Effect.fnUntraced(function* (repo: Repo, entry: Trees.Entry): Steps<string | undefined> {
  if (!entry?.startsWith("100")) return undefined
  const known = Objects.read(repo, "blob", entry.slice(7))
  if (known !== undefined) return known
  const { code, stdout } = yield* attempt(repo, ["cat-file", "blob", entry.slice(7)], { limit: limits.bytes + 1 })
  return code === 0 && stdout.length <= limits.bytes ? stdout : undefined
})

const stored = Effect.fnUntraced(function* (repo: Repo, like: string, content: string): Steps<string> {
  const id = yield* git(repo, ["hash-object", "-w", "--stdin"], { stdin: content })
  return `${like.slice(0, 6)} ${id}`
})

export interface Rewritten {
  readonly tree: string
  readonly edit: Trees.Edit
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
  const lines = Objects.listing(repo, tree) ?? records(yield* git(repo, ["ls-tree", "-z", tree]))
  const at = lines.findIndex((line) => line.slice(line.indexOf("\t") + 1) === name)
  const [mode, type, id = ""] = lines[at]?.split(/[ \t]/, 3) ?? []
  const treeWith = (other: string): Task<string> =>
    git(repo, ["mktree", "-z", "--missing"], { stdin: terminated(lines.with(at, `${mode} ${type} ${other}\t${name}`)) })
  if (below.length > 0) {
    const inner = type === "tree" ? yield* applied(repo, id, rewrite, `${above}${name}/`) : undefined
    return inner && { ...inner, tree: yield* treeWith(inner.tree) }
  }
  const before = `${mode} ${id}`
  const content = yield* contentOf(repo, before)
  if (content === undefined) return undefined
  const changed = Buffer.from(yield* rewrite.apply(Buffer.from(content, "latin1"))).toString("latin1")
  if (changed === content) return undefined
  const after = yield* stored(repo, before, changed)
  return { tree: yield* treeWith(after.slice(7)), edit: { path, before, after } }
})

/** A copy of a commit with the rewrite in it, if that changes anything. */
export const amended = Effect.fnUntraced(function* (
  repo: Repo,
  commit: string,
  rewrite: Rewrite | undefined,
): Steps<{ readonly commit: string; readonly tree: string } | undefined> {
  if (rewrite === undefined) return undefined
  const { tree } = (yield* applied(repo, yield* Trees.treeOf(repo, commit), rewrite)) ?? {}
  if (tree === undefined) return undefined
  const [{ parent }, message] = [yield* Trees.linksOf(repo, commit), yield* Trees.messageOf(repo, commit)]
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
