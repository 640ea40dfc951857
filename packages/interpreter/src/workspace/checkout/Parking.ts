/** Takes one work's edits out of the working tree, keeps them under a ref, and brings them back. */
import { Effect } from "effect"
import type { Steps } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Metadata from "../recovery/Metadata.ts"
import * as Writes from "../recovery/Writes.ts"

/** Work that is set aside comes back and loses its ref, so the owner is told of one that stays. */
const keepUnder = Effect.fnUntraced(function* (
  site: Ledger.Site,
  work: Ledger.Work,
  kind: "aside" | "parked",
  edits: Trees.Edits,
): Steps<string> {
  const { repo } = site
  const bundle = yield* Trees.bundle(repo, edits, `Unfinished edits of ${work.id}`)
  const ref = Refs.privateRef(work.goalId, kind, work.id)
  const isFirst = kind === "parked" && (yield* Refs.readOne(repo, ref)) === undefined
  const lasting = Kept.refFor(work.goalId, bundle)
  yield* Refs.write(repo, { [ref]: bundle, [lasting]: bundle })
  return isFirst ? ref : lasting
})

/**
 * Ends the current work's stay in the working tree, and gives the ref that holds its edits. `parked` restores every
 * file that it touched. `aside` leaves a file that someone has edited since.
 */
export const clear = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
  kind: "aside" | "parked",
): Steps<Ledger.Ledger> {
  const { repo, home } = site
  const { work } = ledger
  const cleared = { tolerated: ledger.tolerated }
  if (work === undefined) return cleared
  if (work.edits.length === 0) return yield* Ledger.save(home, cleared)

  const snapshot = yield* Snapshot.take(repo, undefined, Trees.pathsOf(work.edits))
  const now = yield* Trees.entries(repo, snapshot.tree)
  const isOutOfView = Snapshot.isOutOfView(repo)
  const present = work.edits.filter(({ path, before }) => now(path) !== before && (now(path) || !isOutOfView(path)))
  const asTheyAre = present.map((edit) => ({ ...edit, after: now(edit.path) }))
  const wanted = kind === "parked" ? asTheyAre : present.filter((edit) => now(edit.path) === edit.after)
  const inTheWay = yield* Trees.displaced(repo, snapshot.tree, Trees.reversed(wanted))
  const removable = wanted.filter(
    ({ path }) => !inTheWay.some((other) => other.startsWith(`${path}/`) || path.startsWith(`${other}/`)),
  )
  if (present.length > 0) {
    yield* Metadata.remember(repo, work, wanted)
    const ref = yield* keepUnder(site, work, kind, kind === "parked" ? asTheyAre : present)
    yield* Kept.note(site, kind === "parked" ? "parked" : "set_aside", Trees.pathsOf(removable), ref)
  }
  const removed = new Set(Trees.pathsOf(removable))
  const left = [...ledger.tolerated, ...Trees.pathsOf(present), ...(kind === "parked" ? snapshot.dirty : [])]
  const tolerated = [...new Set(left)].filter((path) => !removed.has(path))
  return yield* Writes.announced(site, { tolerated }, work, Trees.reversed(removable))
})

/** Makes `id` the current work, with whatever it had done before. `tip` is where a worktree stands. */
export const bringBack = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
  id: string,
  tip: string | undefined,
): Steps<Ledger.Ledger> {
  const { repo, home } = site
  const { goalId } = site.place
  const [asideRef, doneRef] = [Refs.privateRef(goalId, "aside", id), Refs.privateRef(goalId, "done", id)]
  const refs = yield* Refs.read(repo, asideRef, doneRef)
  const done = refs.get(doneRef)
  // Work comes back after it was accepted when a crash kept that from the store, or when its merge failed.
  const delivered =
    done !== undefined &&
    (!Ledger.commits(site) || (yield* Refs.landedAs(repo, goalId, done, tip ?? "HEAD")) !== undefined)
  const work: Ledger.Work = {
    goalId,
    id,
    since: Date.now() - 1_000,
    edits: [],
    accepted: delivered ? Trees.combined([], yield* Trees.diff(repo, done)) : [],
    commit: delivered && Ledger.commits(site) ? done : undefined,
  }
  const source = refs.get(asideRef) ?? (delivered ? undefined : done)
  if (source === undefined) return yield* Ledger.save(home, { ...ledger, work })

  const asideEdits = yield* Trees.diff(repo, source)
  const stayed = new Set(ledger.tolerated)
  const { tree } = yield* Snapshot.take(repo, undefined, Trees.pathsOf(asideEdits))
  const now = yield* Trees.entries(repo, tree)
  const inPlace = (edit: Trees.Edit): boolean => stayed.has(edit.path) && now(edit.path) !== edit.before
  const target = yield* Trees.merged(
    repo,
    tree,
    asideEdits.filter((edit) => !inPlace(edit)),
  )
  const needed = yield* Trees.diff(repo, tree, target ?? tree)
  // Nor do they apply where they would put a file in the place of a later folder, or the reverse.
  const applies = target !== undefined && Trees.beyond(asideEdits, needed).length === 0
  const writes = applies ? Trees.combined([], needed) : []
  const adopted = asideEdits.filter(inPlace).map(({ path, before }) => ({ path, before, after: now(path) }))
  const back = { ...work, edits: [...adopted, ...writes], shared: Trees.pathsOf(adopted) }
  const next = yield* Writes.announced(site, { ...ledger, work: back }, work, writes)
  yield* Refs.write(repo, {
    [asideRef]: undefined,
    ...(!applies && { [Kept.refFor(goalId, source)]: source }),
  })
  return next
})

export const park = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
  id: string,
): Steps<string | undefined> {
  const { goalId } = site.place
  const [asideRef, parkedRef] = [Refs.privateRef(goalId, "aside", id), Refs.privateRef(goalId, "parked", id)]
  const current = ledger.work?.id === id && ledger.work.goalId === goalId
  if (current) yield* clear(site, ledger, "parked")
  const doneRef = Refs.privateRef(goalId, "done", id)
  const refs = yield* Refs.read(site.repo, asideRef, parkedRef, doneRef)
  // A worktree's commit that never reached the branch is unfinished work too.
  const done = site.mode === "worktree" ? refs.get(doneRef) : undefined
  const unmerged = done && !(yield* Refs.landedAs(site.repo, goalId, done, Refs.branchRef(goalId))) ? done : undefined
  const inTree = current && ledger.work.edits.length > 0 ? refs.get(parkedRef) : undefined
  const kept = inTree ?? refs.get(asideRef) ?? unmerged ?? refs.get(parkedRef)
  if (refs.has(asideRef) || unmerged) {
    yield* Refs.write(site.repo, {
      [parkedRef]: kept,
      [asideRef]: undefined,
      ...(unmerged && { [doneRef]: undefined }),
    })
  }
  return kept && parkedRef
})
