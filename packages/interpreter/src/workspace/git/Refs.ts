/** The names of a goal's branch and private refs, and reading and writing them. */
import { createHash } from "node:crypto"
import { join } from "node:path"
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import { git, raw, type Repo, succeeds } from "./Git.ts"
import type { Task } from "./Io.ts"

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

type Kind = "turns" | "aside" | "parked" | "kept" | "done" | "commits" | "merged" | "remote" | "held"

export const privateRef = (goalId: string, kind: Kind, ...ids: ReadonlyArray<string>): string =>
  ["refs/loopx", segment(goalId), kind, ...ids.map(segment)].join("/")

/** Whether git keeps refs and their logs in a reftable, where no file stands for one. */
export const areInTable = ({ commonDir }: Repo): boolean => Disk.statOf(commonDir, "reftable") !== undefined

const listed = (lines: string): ReadonlyArray<readonly [string, string]> =>
  Array.from(lines.matchAll(/^([\da-f]+) (.+)$/gm), ([, id = "", ref = ""]) => [ref, id])

/** Most repositories keep refs in plain files, and reading those saves a process. Undefined where git has to be asked. */
const readFiles = (
  { commonDir, isStandard }: Repo,
  refs: ReadonlyArray<string>,
): ReadonlyMap<string, string> | undefined => {
  if (!isStandard || refs.some((ref) => !/^refs(\/[\w%-][\w%.-]*)+$/.test(ref))) return undefined
  const loose = refs
    .flatMap((ref) => [...Disk.filesAt(commonDir, ref)])
    .filter(({ path }) => !path.endsWith(".lock"))
    .map(({ path }) => [path, Disk.read(commonDir, path)?.trim() ?? ""] as const)
  if (loose.some(([, id]) => !/^[\da-f]{40,}$/.test(id))) return undefined
  // Git packs a ref before it removes its file, so the packed ones are read last.
  const packed = Disk.statOf(commonDir, "packed-refs") && Disk.read(commonDir, "packed-refs")
  const below = refs.map((ref) => ref.replaceAll(".", "\\.")).join("|")
  const lines = packed?.match(new RegExp(`^[\\da-f]+ (${below})(/.+)?$`, "gm")) ?? []
  return new Map([...listed(lines.join("\n")), ...loose])
}

/** The objects of those refs that exist, and of the refs below them, by raw name. */
export const read = (repo: Repo, ...refs: ReadonlyArray<string>): Task<ReadonlyMap<string, string>> =>
  Effect.suspend(() => {
    const found = readFiles(repo, refs)
    if (found !== undefined) return Effect.succeed(found)
    const asked = git(repo, ["for-each-ref", "--format=%(objectname) %(refname)", ...refs])
    return Effect.map(asked, (lines) => new Map(listed(lines)))
  })

export const readOne = (repo: Repo, ref: string): Task<string | undefined> =>
  Effect.map(read(repo, ref), (found) => found.get(raw(ref)))

/** Sets refs that have no reflog. `undefined` deletes, and happens only once the others are set. */
export const write = (repo: Repo, refs: Readonly<Record<string, string | undefined>>): Task<void> =>
  Effect.suspend(() => {
    const isWritten = ([ref, id]: [string, string | undefined]): boolean =>
      repo.isStandard === true && id !== undefined && Disk.writeLocked(join(repo.commonDir, ref), `${id}\n`)
    const rest = Object.entries(refs).filter((entry) => !isWritten(entry))
    const stdin = rest.map(([ref, id]) => (id ? `update ${ref} ${id}\n` : `delete ${ref}\n`)).join("")
    return rest.length === 0 ? Effect.void : Effect.asVoid(git(repo, ["update-ref", "--stdin"], { stdin }))
  })

export const contains = (repo: Repo, tip: string, commit: string): Task<boolean> =>
  tip === commit ? Effect.succeed(true) : succeeds(repo, ["merge-base", "--is-ancestor", "--", commit, tip])

/** The commit as which `commit` reached `tip`: itself, or its copy on a newer base. */
export const landedAs = (repo: Repo, goalId: string, commit: string, tip: string): Task<string | undefined> =>
  Effect.gen(function* () {
    const copy = yield* readOne(repo, privateRef(goalId, "merged", commit))
    if (copy !== undefined && (yield* contains(repo, tip, copy))) return copy
    return (yield* contains(repo, tip, commit)) ? commit : undefined
  })
