/** In the project folder, a change that waits for the owner's review is taken out of the files until it is approved. */
import { Effect } from "effect"
import { shown } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Trees from "../git/Trees.ts"
import * as Ledger from "../recovery/Ledger.ts"
import type { Attempt, Released } from "../Workspace.ts"
import * as GitCheckout from "./GitCheckout.ts"

const refOf = ({ place }: Ledger.Site, { work }: Attempt): string => Refs.privateRef(place.goalId, "held", work)

/** Gives a commit that shows the edits, or nothing if there are none. */
export const hold = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  message: string,
): Steps<string | undefined> {
  const { work } = yield* Ledger.load(site.home)
  if (work?.id !== attempt.work || work.edits.length === 0) return undefined
  const commit = yield* Trees.bundle(site.repo, work.edits, message)
  yield* Refs.write(site.repo, { [refOf(site, attempt)]: commit })
  return yield* Effect.as(GitCheckout.setAside(site), commit)
})

/** Brings the edits back, and accepts them if `check` passes. Nothing where they were not held here. */
export const release = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  check: Task<boolean>,
): Steps<Released | undefined> {
  const { repo, home } = site
  const held = yield* Refs.readOne(repo, refOf(site, attempt))
  if (held === undefined) return undefined
  yield* GitCheckout.start(site, attempt)
  const { work } = yield* Ledger.load(home)
  if (!work?.edits.length && !work?.accepted.length)
    return { result: "conflict", paths: (yield* Trees.diff(repo, held)).map(({ path }) => shown(repo, path)) }
  yield* GitCheckout.finish(site, attempt, { globs: [], commands: [] })
  if (!(yield* check)) return yield* Effect.as(GitCheckout.setAside(site), { result: "check_failed" } as const)
  return { result: "kept", commit: yield* GitCheckout.commit(site, attempt, yield* Trees.messageOf(repo, held)) }
})
