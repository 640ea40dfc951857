/** A git object never changes, so what is known of the last few saves asking git again. */
import { Effect } from "effect"
import type { Repo } from "./Git.ts"
import type { Task } from "./Task.ts"

export interface Memo<A> {
  readonly get: (repo: Repo, ids: string) => A | undefined
  readonly set: (repo: Repo, ids: string, value: A) => void
  readonly or: (repo: Repo, ids: string, ask: Task<A>) => Task<A>
}

/** A name such as `HEAD` may stand for another object next time. */
const onlyIds = /^[\da-f]{40,}( [\da-f]{40,})*$/

export const make = <A>(size: number): Memo<A> => {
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
