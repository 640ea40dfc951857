/**
 * What loopx remembers about one working tree, in one small file. A change to files or to the branch is noted here
 * before it is made, so that whoever comes after a crash can complete it.
 */
import { join } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import { isRunning } from "../model/System.ts"
import { DiffSize } from "../model/Turn.ts"
import type { Repo } from "./Git.ts"
import { segment } from "./Refs.ts"
import { type Steps, type Task, modifiedAt, readJson, writeJson } from "./Task.ts"
import { Edit } from "./Trees.ts"
import type { Checkout, Place } from "./Workspace.ts"

const Names = Schema.Array(Schema.String)
const Edits = Schema.Array(Edit)

export const Outcome = Schema.Struct({
  turn: DiffSize,
  work: DiffSize,
  paths: Names,
  violations: Names,
  editedTests: Names,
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
})
export type Work = typeof Work.Type

const Turn = Schema.Struct({
  id: Schema.String,
  pid: Schema.Int,
  /** HEAD and the files when the agent took over. */
  head: Schema.optional(Schema.String),
  tree: Schema.String,
  unseen: Names,
  /** Whether the end was recorded. Until then, whatever changes is the agent's doing. */
  ended: Schema.Boolean,
  outcome: Schema.optional(Outcome),
})
export type Turn = typeof Turn.Type

const Ledger = Schema.Struct({
  work: Schema.optional(Work),
  turn: Schema.optional(Turn),
  /** Uncommitted files that are no attempt's, and that came about while loopx ran: mostly what checks wrote. */
  tolerated: Names,
  /** Edits that are about to be made on disk. */
  writing: Schema.optional(Edits),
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

export const commits = (site: Site): boolean => site.mode === "branch" || site.mode === "worktree"

const fileIn = (home: string): string => join(home, "ledger.json")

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
