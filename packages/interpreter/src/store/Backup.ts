/** The journal as JSON Lines: a header that says how many events each goal has, then the events, goal by goal. */
import { isDeepStrictEqual } from "node:util"
import { Effect, Option, Schema, Stream } from "effect"
import { SqlError } from "effect/sql"
import { type Fault, InvalidInput, type LoopxError, Refused } from "@loopx/core"
import * as Check from "../model/Check.ts"
import type { Event } from "../model/Event.ts"
import * as Heads from "./Heads.ts"
import * as Journal from "./Journal.ts"
import { type Row, guardedAt } from "./Rows.ts"
import { Store, commit, unknownGoal } from "./Store.ts"
import { append } from "./Transaction.ts"
import type { Head } from "./View.ts"

const version = 1

const Header = Schema.Struct({ loopx_journal: Schema.Int, goals: Schema.Array(Journal.Extent) })
const decodeHeader = Schema.decodeUnknownOption(Schema.fromJsonString(Header))
const decodeVersion = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Struct({ loopx_journal: Schema.Int })))

/** Hands `write` the journal as it stands now, some lines at a time. Others may go on writing meanwhile. */
export const exportTo = Effect.fnUntraced(function* <E, R>(
  write: (lines: ReadonlyArray<string>) => Effect.Effect<unknown, E, R>,
  goalId?: string,
): Effect.fn.Return<ReadonlyArray<Journal.Extent>, E | InvalidInput | Fault, R | Store> {
  const { sql, engine } = (yield* Store).database
  const { location, persist } = engine
  const guarded = guardedAt(location)
  const all = yield* guarded(persist(Journal.extents(sql)))
  const goals = all.filter(({ goal_id }) => goal_id === (goalId ?? goal_id))
  if (goalId !== undefined && goals.length === 0) return yield* unknownGoal(goalId)
  yield* write([JSON.stringify({ loopx_journal: version, goals })])
  const writePage = (events: ReadonlyArray<Event>) =>
    events.length === 0 ? Effect.void : write(events.map((event) => JSON.stringify(event)))
  for (const goal of goals) yield* guarded(Journal.eachPage(sql, goal, writePage, persist))
  return goals
})

const malformed = (problem: string): InvalidInput =>
  new InvalidInput({
    code: "invalid_export",
    problem,
    hint: "Give a whole file from `loopx export`. Nothing was imported.",
  })

const headerIn = Effect.fnUntraced(function* (line: string) {
  const found = Option.getOrUndefined(decodeVersion(line))?.loopx_journal ?? 0
  if (found > version) {
    return yield* new InvalidInput({
      code: "export_too_new",
      problem: `The export has format ${found}, and this loopx reads up to ${version}.`,
      hint: "Upgrade loopx. Nothing was imported.",
    })
  }
  const goals = Option.getOrUndefined(decodeHeader(line))?.goals
  if (
    !goals ||
    goals.some(({ events }) => events < 1) ||
    new Set(goals.map((goal) => goal.goal_id)).size < goals.length
  )
    return yield* malformed("The file does not begin with the header of a loopx export.")
  yield* Effect.forEach(goals, ({ goal_id }) => Check.goalId(goal_id))
  return goals
})

interface Reader<E, R> {
  readonly header: (goals: ReadonlyArray<Journal.Extent>) => Effect.Effect<unknown, E, R>
  readonly event: (event: Event) => Effect.Effect<unknown, E, R>
}

const read = Effect.fnUntraced(function* <E1, R1, E2, R2>(
  lines: Stream.Stream<string, E1, R1>,
  reader: Reader<E2, R2>,
) {
  const at: { line: number; seq: number; ahead?: Array<Journal.Extent> } = { line: 0, seq: 1 }
  const take = Effect.fnUntraced(function* (line: string) {
    at.line++
    if (line.trim() === "") return
    if (at.ahead === undefined) {
      const goals = yield* headerIn(line)
      at.ahead = [...goals]
      return yield* reader.header(goals)
    }
    const [goal] = at.ahead
    if (goal === undefined) return yield* malformed(`Line ${at.line} comes after the last event that the header lists.`)
    const event = Journal.eventIn(line, goal.goal_id, at.seq)
    if (typeof event === "string")
      return yield* malformed(`Line ${at.line} should hold event ${at.seq} of goal ${goal.goal_id}, but ${event}.`)
    for (const { agent_id } of event.records.agents ?? []) yield* Check.agentId(agent_id)
    at.seq = at.seq === goal.events ? 1 : at.seq + 1
    if (at.seq === 1) at.ahead.shift()
    yield* reader.event(event)
  })
  yield* Stream.runForEach(lines, take)
  if (at.ahead === undefined) return yield* malformed("The file is empty.")
  const [cut] = at.ahead
  if (cut)
    return yield* malformed(`The file is cut off: goal ${cut.goal_id} has ${at.seq - 1} of its ${cut.events} events.`)
})

/** Checks that the lines are a whole export, with no store. */
export const verify = <E, R>(lines: Stream.Stream<string, E, R>): Effect.Effect<void, E | InvalidInput, R> =>
  read(lines, { header: () => Effect.void, event: () => Effect.void })

/** What an import did to one goal. */
export interface Imported extends Journal.Extent {
  /** The events that the store did not have yet. */
  readonly added: number
}

const diverges = ({ goal_id, seq }: Event): Refused =>
  new Refused({
    code: "journal_diverges",
    problem: `The store and the file tell different histories of goal ${goal_id} from event ${seq} on.`,
    hint: "Import the file into an empty store. Nothing was imported.",
  })

const contradictsItself = (error: unknown): boolean =>
  SqlError.isSqlError(error) && ["UniqueViolation", "ConstraintError"].includes(error.reason._tag)

/** Adds the events that the store lacks, all or none. `lines` is read again if the connection is lost. */
export const importFrom = Effect.fnUntraced(function* <R>(
  lines: Stream.Stream<string, LoopxError, R>,
): Effect.fn.Return<ReadonlyArray<Imported>, LoopxError, R | Store> {
  const { sql, engine } = (yield* Store).database
  const whole = Effect.gen(function* () {
    const imported: Array<Imported> = []
    const heads = new Map<string, Head | undefined>()
    const header = Effect.fnUntraced(function* (goals: ReadonlyArray<Journal.Extent>) {
      // In one order, so that two imports cannot wait for each other.
      for (const goalId of goals.map((goal) => goal.goal_id).toSorted()) yield* engine.lock(goalId)
      for (const goal of goals) {
        const head = yield* Heads.load(sql, engine.location, goal.goal_id)
        heads.set(goal.goal_id, head)
        imported.push({ ...goal, added: Math.max(0, goal.events - (head?.seq ?? 0)) })
      }
    })
    const event = Effect.fnUntraced(function* (event: Event) {
      const { goal_id, seq } = event
      const [row] = yield* sql<Row>`SELECT body FROM loopx_events WHERE goal_id = ${goal_id} AND seq = ${seq}`
      if (row === undefined && seq > (heads.get(goal_id)?.seq ?? 0)) {
        heads.set(goal_id, yield* Journal.replay(sql, heads.get(goal_id), [event]))
        return yield* append(sql, event)
      }
      const stored = row ? Journal.eventIn(row.body, goal_id, seq) : "it is missing"
      if (typeof stored === "string") return yield* Journal.damaged(goal_id, seq, stored)
      if (!isDeepStrictEqual(stored, event)) return yield* diverges(event)
    })
    yield* read(lines, { header, event })
    yield* engine.announce
    return imported
  })
  return yield* commit(engine, whole).pipe(
    Effect.mapError((error) => (contradictsItself(error) ? malformed("The file holds one record twice.") : error)),
    guardedAt(engine.location),
  )
})
