/** Compares, combines and commits git trees, file by file. */
import { Effect, Schema } from "effect"
import { Fault } from "@loopx/core"
import { type DiffSize, sizeOf } from "../../model/Turn.ts"
import { type Repo, attempt, decoded, failure, git, raw, reason, records, succeeds, terminated } from "./Git.ts"
import type { Steps, Task } from "./Io.ts"
import * as Objects from "./Objects.ts"
import { withScratch } from "./Repository.ts"

/** A file's mode and object id with a space between, or null where there is no file. */
const Entry = Schema.NullOr(Schema.String)
export type Entry = typeof Entry.Type

/** One file's change. The path is raw. */
export const Edit = Schema.Struct({ path: Schema.String, before: Entry, after: Entry })
export type Edit = typeof Edit.Type
export type Edits = ReadonlyArray<Edit>

export interface CountedEdit extends Edit {
  readonly insertions: number
  readonly deletions: number
}

export const reversed = (edits: Edits): Edits =>
  edits.map(({ path, before, after }) => ({ path, before: after, after: before }))

/** The net effect of one list of edits after another. */
export const combined = (first: Edits, second: Edits): Edits => {
  const net = new Map<string, Edit>()
  for (const { path, before, after } of [...first, ...second]) {
    net.set(path, { path, before: (net.get(path) ?? { before }).before, after })
  }
  return [...net.values()].filter((edit) => edit.before !== edit.after)
}

export const isSubmodule = (entry: Entry): boolean => entry?.startsWith("160000") === true

export const pathsOf = (edits: Edits): ReadonlyArray<string> => edits.map((edit) => edit.path)

/** The paths of the `actual` edits that none of the `intended` ones names. */
export const beyond = (intended: Edits, actual: Edits): ReadonlyArray<string> => {
  const named = new Set(pathsOf(intended))
  return pathsOf(actual).filter((path) => !named.has(path))
}

/** An edit as people read it: a file that moved is one, with the path that it came `from`. */
export interface Change extends CountedEdit {
  readonly from: string
  readonly binary: boolean
}

const compare = Effect.fnUntraced(function* (
  repo: Repo,
  renames: "-M" | "--no-renames",
  from: string,
  to?: string,
): Steps<ReadonlyArray<Change>> {
  if (from === to) return []
  const range = to === undefined ? ["--root", "--no-commit-id", from] : [from, to]
  const args = ["diff-tree", "-r", "-z", "--raw", "--numstat", renames, "--ignore-submodules=none", ...range]
  const fields = records(yield* git(repo, [...args, "--"]))
  const entry = (mode?: string, id?: string): Entry => (mode === "000000" ? null : `${mode} ${id}`)
  const files: Array<Edit & { readonly from: string }> = []
  let at = 0
  // Each file has its modes and ids, and its path or two. Then each comes again with its line counts.
  while (fields[at]?.startsWith(":")) {
    const [oldMode, newMode, oldId, newId, status] = (fields[at++] ?? "").slice(1).split(" ")
    const from = fields[at++] ?? ""
    const path = status?.startsWith("R") ? (fields[at++] ?? "") : from
    files.push({ path, from, before: entry(oldMode, oldId), after: entry(newMode, newId) })
  }
  return files.map((file) => {
    const [added, removed] = (fields[at] ?? "").split("\t", 2)
    at += file.from === file.path ? 1 : 3
    return { ...file, insertions: Number(added) || 0, deletions: Number(removed) || 0, binary: added === "-" }
  })
})

/** A turn asks for the same one several times, and objects never change. */
const lastDiff = new WeakMap<Repo, { readonly ids: string; readonly edits: ReadonlyArray<CountedEdit> }>()

/** The edits between two trees, or those that one commit made. */
export const diff = Effect.fnUntraced(function* (
  repo: Repo,
  from: string,
  to?: string,
): Steps<ReadonlyArray<CountedEdit>> {
  const [ids, last] = [`${from} ${to ?? ""}`, lastDiff.get(repo)]
  if (last?.ids === ids) return last.edits
  const edits = yield* compare(repo, "--no-renames", from, to)
  // A name such as `HEAD` may stand for another object next time.
  if (edits.length > 0 && /^[\da-f]{40,} ([\da-f]{40,})?$/.test(ids)) lastDiff.set(repo, { ids, edits })
  return edits
})

/** As `diff`, with renames found as `git show` finds them. */
export const changes = (repo: Repo, from: string, to?: string): Task<ReadonlyArray<Change>> =>
  compare(repo, "-M", from, to)

/** The size of the `edits` between two trees, as `git show` counts it. */
export const measure = (repo: Repo, from: string, to: string, edits: ReadonlyArray<CountedEdit>): Task<DiffSize> =>
  edits.some((edit) => edit.before === null) && edits.some((edit) => edit.after === null)
    ? Effect.map(changes(repo, from, to), sizeOf)
    : Effect.succeed(sizeOf(edits))

interface Commit {
  /** The whole object, raw. */
  readonly text: string
  readonly tree: string
  readonly parent: string | undefined
  readonly message: string
}

/** The parent is the first one. */
export const readCommit = Effect.fnUntraced(function* (repo: Repo, id: string): Steps<Commit> {
  const text = Objects.readLoose(repo, "commit", id) ?? `${yield* git(repo, ["cat-file", "commit", id])}\n`
  const [, tree = "", parent] = /^tree (\w+)\n(?:parent (\w+))?/.exec(text) ?? []
  return { text, tree, parent, message: decoded(text.slice(text.indexOf("\n\n") + 2)) }
})

/** Before the first commit, it is the empty tree. */
export const treeOf = (repo: Repo, commit: string | undefined): Task<string> =>
  commit === undefined ? edited(repo, undefined, []) : Effect.map(readCommit(repo, commit), ({ tree }) => tree)

/** The files that a merge or a cherry-pick has left in conflict. */
export const unmerged = (repo: Repo): Task<ReadonlyArray<string>> =>
  Effect.map(git(repo, ["diff-files", "--name-only", "--diff-filter=U", "-z"]), (paths) => [...new Set(records(paths))])

/** Looks up files in a tree. */
export const entries = (repo: Repo, tree: string): Task<(path: string) => Entry> =>
  Effect.map(git(repo, ["ls-tree", "-r", "-z", tree]), (output) => {
    const found = new Map<string, string>()
    for (const record of records(output)) {
      const tab = record.indexOf("\t")
      found.set(record.slice(tab + 1), record.slice(0, tab).replace(/ \w+ /, " "))
    }
    return (path) => found.get(path) ?? null
  })

export const withIndex = <A>(repo: Repo, tree: string | undefined, use: (index: string) => Task<A>): Task<A> =>
  withScratch(repo.stateDir, (index) =>
    tree === undefined ? use(index) : Effect.andThen(git(repo, ["read-tree", tree], { index }), use(index)),
  )

/** Makes edits in an index: the working tree's own, if none is named. */
export const stage = (repo: Repo, index: string | undefined, edits: Edits): Task<unknown> => {
  const removals = edits.flatMap(({ path, before, after }) =>
    after === null && before !== null ? [`0 ${before.slice(7)}\t${path}`] : [],
  )
  const additions = edits.flatMap(({ path, after }) => (after === null ? [] : [`${after}\t${path}`]))
  return git(repo, ["update-index", "-z", "--index-info"], { index, stdin: terminated([...removals, ...additions]) })
}

/** A tree with edits made to it. `undefined` is the empty tree. */
export const edited = (repo: Repo, tree: string | undefined, edits: Edits): Task<string> =>
  tree !== undefined && edits.length === 0
    ? Effect.succeed(tree)
    : withIndex(repo, tree, (index) => Effect.andThen(stage(repo, index, edits), git(repo, ["write-tree"], { index })))

/** Other files that the edits would remove, by putting a file in the place of their folder or the reverse. */
export const displaced = Effect.fnUntraced(function* (
  repo: Repo,
  tree: string,
  edits: Edits,
): Steps<ReadonlyArray<string>> {
  if (!edits.some((edit) => edit.before === null)) return []
  return beyond(edits, yield* diff(repo, tree, yield* edited(repo, tree, edits)))
})

/** A tree with edits merged into it line by line, or undefined where they conflict. */
export const merged = Effect.fnUntraced(function* (repo: Repo, tree: string, edits: Edits): Steps<string | undefined> {
  const now = yield* entries(repo, tree)
  const direct = edits.filter((edit) => now(edit.path) === edit.before)
  const moved = edits.filter((edit) => now(edit.path) !== edit.before && now(edit.path) !== edit.after)
  const partial = yield* edited(repo, tree, direct)
  if (moved.length === 0) return partial
  const range = [yield* edited(repo, undefined, reversed(moved)), yield* edited(repo, undefined, moved)]
  const stdin = `${yield* git(repo, ["diff-tree", "-p", "--binary", "--full-index", ...range])}\n`
  return yield* withIndex(repo, partial, (index) =>
    Effect.flatMap(succeeds(repo, ["apply", "--cached", "--3way", "--whitespace=nowarn"], { index, stdin }), (clean) =>
      clean ? git(repo, ["write-tree"], { index }) : Effect.succeed(undefined),
    ),
  )
})

/** A commit that no branch points to yet. Hooks do not run. One that is `forBranch` is signed if the owner's are. */
export const commit = Effect.fnUntraced(function* (
  repo: Repo,
  content: {
    readonly tree: string
    readonly parent: string | undefined
    readonly secondParent?: string
    readonly message: string
  },
  forBranch: boolean,
): Steps<string> {
  const signed = forBranch && repo.signs
  const parents = [content.parent, content.secondParent].flatMap((parent) => (parent ? ["-p", parent] : []))
  const args = ["commit-tree", signed ? "-S" : "--no-gpg-sign", ...parents]
  const stdin = raw(`${content.message.replaceAll("\0", "").trim()}\n`)
  const output = yield* attempt(repo, [...args, content.tree], { stdin })
  if (output.code === 0) return output.stdout.trim()
  return yield* signed
    ? new Fault({
        code: "signing_failed",
        problem: `Git is set to sign commits, and could not: ${reason(output)}`,
        hint: "Unlock the key, or run `git config commit.gpgsign false` in this repository, or use --no-commit.",
      })
    : failure("commit-tree", output)
})

/** A commit that holds just these edits, ready for `git show` and `git cherry-pick`. */
export const bundle = Effect.fnUntraced(function* (repo: Repo, edits: Edits, message: string): Steps<string> {
  const before = yield* edited(repo, undefined, reversed(edits))
  const parent = yield* commit(repo, { tree: before, parent: undefined, message: "Before the edits" }, false)
  return yield* commit(repo, { tree: yield* edited(repo, undefined, edits), parent, message }, false)
})

/** A copy of a commit with another tree. */
export const withTree = Effect.fnUntraced(function* (repo: Repo, id: string, tree: string): Steps<string> {
  const { text, parent, message } = yield* readCommit(repo, id)
  return yield* repo.signs || /^gpgsig/m.test(text)
    ? commit(repo, { tree, parent, message }, true)
    : Objects.write(repo, "commit", text.replace(/^tree \w+/, `tree ${tree}`))
})

export const messageOf = (repo: Repo, id: string): Task<string> =>
  Effect.map(readCommit(repo, id), ({ message }) => message)
