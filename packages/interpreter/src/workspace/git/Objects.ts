/** Git's objects without a process: small loose ones are read from their files, and the last few answers are kept. */
import { Buffer } from "node:buffer"
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { inflateSync } from "node:zlib"
import { Effect, Option } from "effect"
import type { Repo } from "./Git.ts"
import type { Task } from "./Io.ts"

const mostBytes = 256_000

const inflated = Option.liftThrowable((file: string): string =>
  statSync(file).size > mostBytes
    ? ""
    : inflateSync(readFileSync(file), { maxOutputLength: mostBytes }).toString("latin1"),
)

/** Raw. Undefined where git has to be asked: the object is packed, large, damaged or of another type. */
export const read = ({ commonDir }: Repo, type: "blob" | "tree", id: string): string | undefined => {
  if (!/^[\da-f]{40,}$/.test(id)) return undefined
  const whole = Option.getOrElse(inflated(join(commonDir, "objects", id.slice(0, 2), id.slice(2))), () => "")
  const content = whole.slice(whole.indexOf("\0") + 1)
  return whole.startsWith(`${type} ${content.length}\0`) ? content : undefined
}

const typeOfMode: Readonly<Record<string, string>> = { "40000": "tree", "160000": "commit" }

/** A tree's entries, as `git ls-tree` gives them. */
export const listing = (repo: Repo, tree: string): ReadonlyArray<string> | undefined => {
  const entries = read(repo, "tree", tree)?.matchAll(new RegExp(`(\\d+) ([^\\0]+)\\0(.{${tree.length / 2}})`, "gsy"))
  return (
    entries &&
    Array.from(entries, ([, mode = "", name, id = ""]) => {
      const hex = Buffer.from(id, "latin1").toString("hex")
      return `${mode.padStart(6, "0")} ${typeOfMode[mode] ?? "blob"} ${hex}\t${name}`
    })
  )
}

export interface Memo<A> {
  readonly get: (repo: Repo, ids: string) => A | undefined
  readonly set: (repo: Repo, ids: string, value: A) => void
  readonly or: (repo: Repo, ids: string, ask: Task<A>) => Task<A>
}

/** A name such as `HEAD` may stand for another object next time. */
const onlyIds = /^[\da-f]{40,}( [\da-f]{40,})*$/

/** An object never changes, so what git said of it stays true. */
export const memo = <A>(size: number): Memo<A> => {
  const known = new WeakMap<Repo, Map<string, A>>()
  const get: Memo<A>["get"] = (repo, ids) => known.get(repo)?.get(ids)
  const set: Memo<A>["set"] = (repo, ids, value) => {
    if (onlyIds.test(ids)) known.set(repo, new Map([...(known.get(repo) ?? []), [ids, value] as const].slice(-size)))
  }
  const or: Memo<A>["or"] = (repo, ids, ask) =>
    Effect.suspend(() => {
      const value = get(repo, ids)
      return value === undefined
        ? Effect.tap(ask, (found) => Effect.sync(() => set(repo, ids, found)))
        : Effect.succeed(value)
    })
  return { get, set, or }
}
