/** The names of a goal's branch and private refs, and reading and writing them. */
import { createHash } from "node:crypto"
import { Effect } from "effect"
import { git, raw, type Repo, succeeds } from "./Git.ts"
import type { Task } from "./Task.ts"

/** Any id as one part of a ref's name or of a path. Ordinary ids stay as they are. */
export const segment = (id: string): string => {
  const escaped = raw(id).replace(
    /[^\w.-]|^\.|\.(?=\.|$|lock$)/g,
    (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`,
  )
  return escaped.length > 0 && escaped.length <= 100 ? escaped : createHash("sha256").update(id).digest("hex")
}

export const branchName = (goalId: string): string => `loopx/${segment(goalId)}`
export const branchRef = (goalId: string): string => `refs/heads/${branchName(goalId)}`

type Kind = "turns" | "aside" | "parked" | "done" | "commits" | "merged" | "remote" | "leftovers"

export const privateRef = (goalId: string, kind: Kind, ...ids: ReadonlyArray<string>): string =>
  ["refs/loopx", segment(goalId), kind, ...ids.map(segment)].join("/")

/** The objects of those refs that exist, and of the refs below them. */
export const read = (repo: Repo, ...refs: ReadonlyArray<string>): Task<ReadonlyMap<string, string>> =>
  Effect.map(
    git(repo, ["for-each-ref", "--format=%(refname) %(objectname)", ...refs]),
    (lines) => new Map(Array.from(lines.matchAll(/^(\S+) (\S+)$/gm), ([, ref = "", id = ""]) => [ref, id])),
  )

export const readOne = (repo: Repo, ref: string): Task<string | undefined> =>
  Effect.map(read(repo, ref), (found) => found.get(ref))

/** Sets refs in one transaction. `undefined` deletes. */
export const write = (repo: Repo, refs: Readonly<Record<string, string | undefined>>): Task<void> => {
  const lines = Object.entries(refs).map(([ref, id]) => (id ? `update ${ref} ${id}\n` : `delete ${ref}\n`))
  return Effect.asVoid(git(repo, ["update-ref", "--stdin"], { stdin: lines.join("") }))
}

export const contains = (repo: Repo, tip: string, commit: string): Task<boolean> =>
  tip === commit ? Effect.succeed(true) : succeeds(repo, ["merge-base", "--is-ancestor", "--", commit, tip])

/** The commit as which `commit` reached `tip`: itself, or its copy on a newer base. */
export const landedAs = (repo: Repo, goalId: string, commit: string, tip: string): Task<string | undefined> =>
  Effect.gen(function* () {
    const copy = yield* readOne(repo, privateRef(goalId, "merged", commit))
    if (copy !== undefined && (yield* contains(repo, tip, copy))) return copy
    return (yield* contains(repo, tip, commit)) ? commit : undefined
  })
