/** A turn, from its beginning to its settlement. `Runner` and `Turns` both take their turns through here. */
import { Cause, Effect, Option } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import { protectionOf } from "../facts/Changes.ts"
import type { Findings, Report } from "../facts/Findings.ts"
import { findTurn } from "../facts/Lookup.ts"
import { insisting } from "../machines/Policies.ts"
import type { Turn } from "../model/Turn.ts"
import { inspect } from "../services/Transactions.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { storableFailure } from "./Endings.ts"
import { holding, leased } from "./Lease.ts"
import { type LiveTurn, type Stage, attemptOf } from "./LiveTurn.ts"
import { prepare } from "./Prepare.ts"
import { review } from "./Review.ts"
import type { ReviewOptions } from "./ReviewSession.ts"
import { settle } from "./Settle.ts"
import { verify } from "./Verify.ts"

export interface Agent<R> {
  /** The files were prepared before, and a harness comes back with its agent's report. */
  readonly resumed?: boolean
  /** Stage 3. With no report the turn stays live, and its harness takes it from here. */
  readonly work: Effect.Effect<Report | undefined, LoopxError, R>
  readonly reviews?: ReviewOptions | undefined
  /** Ends the turn if it fails, at any stage before git and the records are changed. */
  readonly withdrawn?: Effect.Effect<never, LoopxError> | undefined
}

/** Takes a turn that has begun (stage 1, in `Begin.ts`) through the other stages, and gives it as it then stands. */
export const takeTurn = Effect.fnUntraced(function* <R>(
  begun: LiveTurn,
  agent: Agent<R>,
): Effect.fn.Return<Turn, LoopxError, Store | Workspace | Checker | R> {
  const { caller } = begun
  const { turn_id } = begun.turn

  const whileWanted = <A, R2>(stage: Effect.Effect<A, LoopxError, R2>): Effect.Effect<A, LoopxError, R2> =>
    agent.withdrawn ? Effect.raceFirst(agent.withdrawn, stage) : stage

  const withoutAgent = agent.resumed ? undefined : yield* holding(caller, turn_id, whileWanted(prepare(begun)))
  if (withoutAgent) return yield* settle(begun, withoutAgent, agent.reviews)

  const report = yield* whileWanted(agent.work)
  if (report === undefined) return begun.turn
  const live = agent.resumed ? begun : yield* reread(begun)
  if (live.turn.kind === "merge") return yield* settle(live, storable(report))

  const examined = Effect.flatMap(verify(live, storable(report)), (verified) => review(live, verified, agent.reviews))
  const findings = yield* holding(caller, turn_id, whileWanted(examined))
  return yield* settle(live, findings, agent.reviews)
})

/** The agent and the owner may both have written during the turn. */
const reread = (live: LiveTurn): Request<LiveTurn> =>
  inspect(live.caller, function* (view) {
    const { turn } = yield* leased(view, live.caller, live.turn.turn_id)
    return { ...live, goal: view.goal, turn, todo: yield* view.todo(turn.todo_id) }
  })

const mostInterventions = 20

/** What an agent printed is kept only masked and cut short. */
const storable = (report: Report): Findings => ({
  ending: report.ending,
  usage: report.usage,
  detail: report.detail ? Text.oneLine(Text.redact(report.detail), 1500) : undefined,
  failure: storableFailure(report.failure),
  output: Text.tail(Text.redact(Text.printable(Text.tail(report.output ?? "", 16_000))).trim(), 2000) || undefined,
  interventions: report.interventions?.slice(-mostInterventions).map(({ kind, finding, reason }) => ({
    kind,
    finding: Text.oneLine(Text.redact(finding), 1000),
    reason: Text.oneLine(Text.redact(reason), 1000),
  })),
})

/** Settles a turn that loopx itself could not see through. It is no attempt, and its edits wait for the next turn. */
const giveUp = Effect.fnUntraced(function* (begun: LiveTurn, report: Report): Stage<Turn> {
  const stored = yield* inspect(begun.caller, (view) => findTurn(view, begun.turn.turn_id))
  // Settling may have recorded it before it failed.
  if (stored.outcome && stored.outcome !== "abandoned") return stored
  const live = yield* reread(begun)
  const { goal, turn, todo, copy } = live
  const changes =
    turn.kind === "merge"
      ? undefined
      : yield* Effect.orElseSucceed(
          copy.checkout.finish(attemptOf(turn), protectionOf(goal, todo, copy.checkout.mode)),
          () => undefined,
        )
  return yield* settle(live, { ...storable(report), ending: "interrupted", changes })
}, insisting)

/** Settles the turn as no attempt, with this cause as its reason. If that fails too, the next beginning settles it. */
export const giveUpOver = (
  live: LiveTurn,
  cause: Cause.Cause<LoopxError>,
  report: Report,
  onSettled: (turn: Turn) => Effect.Effect<void>,
): Effect.Effect<void, never, Store | Workspace | Checker> => {
  const detail = Option.getOrUndefined(Cause.findErrorOption(cause))?.problem ?? report.detail
  return Effect.ignore(Effect.flatMap(giveUp(live, { ...report, detail }), onSettled))
}

/** If `steps` fail or are interrupted, their turn is settled as no attempt, with what `soFar` knows of it. */
export const orGiveUp = <A, R>(
  live: LiveTurn,
  steps: Effect.Effect<A, LoopxError, R>,
  soFar: () => Report = () => ({}),
  onSettled: (turn: Turn) => Effect.Effect<void> = () => Effect.void,
): Effect.Effect<A, LoopxError, R | Store | Workspace | Checker> =>
  Effect.onError(steps, (cause) => giveUpOver(live, cause, soFar(), onSettled))
