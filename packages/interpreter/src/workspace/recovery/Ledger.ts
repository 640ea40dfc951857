/**
 * What loopx remembers about one working tree, in one small file. A change to files or to the branch is noted here
 * before it is made, so that whoever comes after a crash can complete it.
 */
import { join } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import { digest } from "../../model/Digest.ts"
import { FileNote } from "../../model/FileNote.ts"
import { isRunning } from "../../model/System.ts"
import { DiffSize } from "../../model/Turn.ts"
import type { Repo } from "../git/Git.ts"
import { type Steps, type Task, exists, modifiedAt, readJson, writeJson } from "../git/Io.ts"
import { segment } from "../git/Refs.ts"
import { Edit } from "../git/Trees.ts"
import type { Checkout, Place } from "../Workspace.ts"

const Names = Schema.Array(Schema.String)
const Edits = Schema.Array(Edit)

const LeftOuts = Schema.Array(
  Schema.Struct({
    path: Schema.String,
    reason: Schema.Literals(["ignored", "nested", "too_large", "secret", "dependencies", "local"]),
    created: Schema.Boolean,
    routine: Schema.Boolean,
  }),
)

export const Outcome = Schema.Struct({
  turn: DiffSize,
  work: DiffSize,
  paths: Names,
  violations: Names,
  editedTests: Names,
  leftOut: Schema.optional(LeftOuts),
  committed: Schema.optional(DiffSize),
  trees: Schema.optional(Schema.Struct({ before: Schema.String, after: Schema.String })),
  fingerprint: Schema.optionalKey(Schema.String),
})
export type Outcome = typeof Outcome.Type

const Work = Schema.Struct({
  goalId: Schema.String,
  id: Schema.String,
  since: Schema.Finite,
  /** What its attempts changed and nobody has accepted yet. */
  edits: Edits,
  /** What was accepted already, and the commit that holds it. */
  accepted: Edits,
  commit: Schema.optional(Schema.String),
  /** What its attempts wrote that no snapshot holds. The paths are raw. */
  unseen: Schema.optional(LeftOuts),
  /** Files that were hidden with `skip-worktree` or `assume-unchanged` when one of its attempts began. */
  hidden: Schema.optional(Names),
  /** Files of `edits` that someone else changed between its attempts. */
  shared: Schema.optional(Names),
})
export type Work = typeof Work.Type

const Turn = Schema.Struct({
  id: Schema.String,
  pid: Schema.Int,
  /** HEAD and the files when the agent took over. */
  head: Schema.optional(Schema.String),
  tree: Schema.String,
  unseen: Names,
  at: Schema.optional(Schema.Finite),
  /** Files that were not as HEAD has them, and those of them whose changes git overlooked. */
  uncommitted: Schema.optional(Names),
  hidden: Schema.optional(Names),
  stashes: Schema.optional(Names),
  branches: Schema.optional(Schema.Record(Schema.String, Schema.String)),
  /** Whether the end was recorded. Until then, whatever changes is the agent's doing. */
  ended: Schema.Boolean,
  outcome: Schema.optional(Outcome),
  /** What the owner is told if the work is committed as this turn left it, and a digest of its files' times. */
  ifCommitted: Schema.optional(Schema.Array(FileNote)),
  stamp: Schema.optional(Schema.String),
})
export type Turn = typeof Turn.Type

const Ledger = Schema.Struct({
  work: Schema.optional(Work),
  turn: Schema.optional(Turn),
  /** Uncommitted files that are no attempt's, and that came about while loopx ran: mostly what checks wrote. */
  tolerated: Names,
  /** When loopx last left the folder to the owner. A tolerated file that changed later is theirs. */
  leftAt: Schema.optional(Schema.Finite),
  /** Edits that are about to be made on disk, and the work that knows their files' metadata. */
  writing: Schema.optional(Edits),
  writingFor: Schema.optional(Schema.Struct({ goalId: Schema.String, id: Schema.String })),
  /** A commit that is about to replace `from` as HEAD. */
  landing: Schema.optional(Schema.Struct({ commit: Schema.String, from: Schema.optional(Schema.String) })),
})
export type Ledger = typeof Ledger.Type

/** A working tree, and who works in it. */
export interface Site {
  readonly repo: Repo
  readonly place: Place
  readonly mode: Checkout["mode"]
  /** The folder that holds its ledger. */
  readonly home: string
}

/** Every goal in `branch` mode shares the project folder's HEAD, and so one ledger. */
export const branchHome = (stateDir: string): string => join(stateDir, "workspace", "branch")

export const homeOf = (stateDir: string, mode: Checkout["mode"], place: Place): string =>
  mode === "branch"
    ? branchHome(stateDir)
    : join(stateDir, "workspace", mode, segment(place.goalId), segment(place.agentId))

/** Holds what the open turn needs to put files back, where `git clean -x` does not reach. */
export const backupOf = ({ repo, home }: Site): string => join(repo.gitDir, "loopx-turn", digest(home))

export const commits = (site: Site): boolean => site.mode === "branch" || site.mode === "worktree"

const fileIn = (home: string): string => join(home, "ledger.json")

export const isSaved = (home: string): Task<boolean> => exists(fileIn(home))

export const load = (home: string): Task<Ledger> =>
  Effect.map(readJson(fileIn(home), Ledger), (ledger) => ledger ?? { tolerated: [] })

export const save = (home: string, ledger: Ledger): Task<Ledger> => Effect.as(writeJson(fileIn(home), ledger), ledger)

const pulseMs = 1_000
/** How long a dead process's agent may have gone on: it is ended within seconds, and a pulse can be late. */
const graceMs = 20_000
/** How long an agent may go on after the process that began its turn left on purpose, as `loopx turn begin` does. */
const unattendedMs = 3_600_000

const lastAlive = (home: string): Task<number> => Effect.map(modifiedAt(fileIn(home)), (time) => time ?? 0)

const markAlive = (home: string, aheadMs: number): Task<void> =>
  FileSystem.FileSystem.use((fs) => {
    const time = new Date(Date.now() + aheadMs)
    return Effect.ignore(fs.utimes(fileIn(home), time, time))
  })

/** Touches the ledger for as long as a turn is open, which later tells when its process died. */
export const pulse = (home: string, turnId: string): Task<never> =>
  markAlive(home, 0).pipe(
    Effect.delay(pulseMs),
    Effect.forever,
    Effect.onInterrupt(() =>
      Effect.flatMap(load(home), ({ turn }) =>
        turn?.id === turnId && !turn.ended ? markAlive(home, unattendedMs) : Effect.void,
      ),
    ),
  )

/** The time after which a change cannot be the open turn's. Undefined when no turn is open. */
export const agentUntil = Effect.fnUntraced(function* (home: string): Steps<number | undefined> {
  return (yield* load(home)).turn?.ended === false ? (yield* lastAlive(home)) + graceMs : undefined
})

/** Whether another process is in the middle of a turn here. */
export const isBusy = Effect.fnUntraced(function* (home: string): Steps<boolean> {
  const { turn } = yield* load(home)
  if (turn === undefined || turn.ended || turn.pid === process.pid) return false
  // Process ids are reused, so only a pulse proves life.
  const seen = yield* lastAlive(home)
  for (let waited = 0; waited < 4 * pulseMs && isRunning(turn.pid); waited += 100) {
    yield* Effect.sleep(100)
    if ((yield* lastAlive(home)) !== seen) return true
  }
  return false
})
