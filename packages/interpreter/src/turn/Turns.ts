/** Turns for a harness that drives its own agent: `begin`, let the agent work, `settle`. `Runner` does all three. */
import { Cause, Effect } from "effect"
import { type LoopxError, Refused } from "@loopx/core"
import type { Report } from "../facts/Findings.ts"
import { Presence } from "../facts/Leases.ts"
import { find, findTurn } from "../facts/Lookup.ts"
import type { Verdict } from "../facts/Verdict.ts"
import { objected } from "../machines/Policies.ts"
import type { ChangedFile } from "../model/ChangedFile.ts"
import * as Check from "../model/Check.ts"
import type { Turn } from "../model/Turn.ts"
import { ownTurn, turnIsOver } from "../services/Authority.ts"
import { inspect } from "../services/Transactions.ts"
import { stoppedByOwner } from "../services/Runs.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"
import * as Lease from "./Lease.ts"
import { type Stage, environmentOf, openCopy } from "./LiveTurn.ts"
import { giveUpOver, orGiveUp, takeTurn } from "./Pipeline.ts"
import * as Prompt from "./prompts/Prompt.ts"
import * as Recorder from "./Recorder.ts"
import * as Worker from "./Worker.ts"

export type { Report } from "../facts/Findings.ts"
export type { Renewed } from "./Lease.ts"

/** How a harness takes a turn. */
export interface BeginOptions extends Worker.Options {
  /**
   * This process stays to `renew` the lease at least every half minute, and to settle the turn. If it dies, the todo is
   * free at once. Otherwise the lease lasts for the goal's turn and check time-outs.
   */
  readonly attended?: boolean | undefined
}

/** The verdict, and the turn if one has begun. */
export type Begun = { readonly verdict: Verdict } & (
  | { readonly turn: null }
  | {
      readonly turn: Turn
      readonly prompt: string
      /** Where the agent works. */
      readonly cwd: string
      /** For the agent's environment, so that `loopx` knows whose turn it is. */
      readonly env: Readonly<Record<string, string>>
      /** For an agent in this process: what it gives the services and `AgentTools`. */
      readonly caller: Caller
    }
)

/** Does what needs no agent, such as polls, merges and the acceptance check, and then begins a turn if one is called for. */
export const begin = Effect.fnUntraced(function* (asking: Caller, options: BeginOptions = {}): Stage<Begun> {
  const worker = Worker.make(asking, options, options.attended ? (yield* Presence).self : undefined)
  while (true) {
    const step = yield* Worker.next(worker, () => Effect.void)
    if (step.live === undefined) return { verdict: step.verdict, turn: null }
    const { live, verdict, briefing } = step
    const recorder = yield* Recorder.make(live.caller.goalId, live.turn)
    yield* recorder.start
    const turn = yield* orGiveUp(live, recorder.around(takeTurn(live, { work: Effect.undefined })))
    yield* recorder.settled(turn)
    if (turn.outcome) continue
    const prompt = yield* Prompt.render(briefing)
    yield* recorder.mark({ type: "prompt", text: prompt })
    return { verdict, turn, prompt, cwd: live.copy.checkout.cwd, env: environmentOf(live), caller: live.caller }
  }
})

const checkUsage = (usage: Report["usage"] = {}): Request<unknown> =>
  Effect.forEach(Object.entries(usage), ([name, amount]) => Check.between(amount ?? 0, name, 0, 1e12))

/** Extends a live turn's lease. `usage` is the whole turn's so far. */
export const renew = (caller: Caller, turnId: string, usage?: Report["usage"]): Request<Lease.Renewed> =>
  Effect.andThen(checkUsage(usage), Lease.renew(caller, turnId, usage))

const loopxOwnEndings: ReadonlyArray<string> = ["abandoned", "check_red", "already_green"]

/** Validates the turn and settles it. Settling it again changes nothing, and gives the same turn. */
export const settle = Effect.fnUntraced(
  function* (asking: Caller, turnId: string, report: Report = {}): Stage<Turn> {
    yield* checkUsage(report.usage)
    if (loopxOwnEndings.includes(report.ending ?? "")) {
      return yield* Check.invalid(
        "invalid_ending",
        `Only loopx ends a turn as ${report.ending}.`,
        "Use `interrupted` for a turn that was no attempt.",
      )
    }
    const read = inspect(asking, function* (view) {
      const turn = yield* ownTurn(view, asking, turnId)
      if (turn.outcome === "abandoned") return yield* turnIsOver(turn)
      return {
        goal: view.goal,
        turn,
        todo: yield* view.todo(turn.todo_id),
        lease: (yield* view.leases).find(({ turn_id }) => turn_id === turn.turn_id),
      }
    })
    const { goal, turn, todo, lease } = yield* read
    if (turn.outcome) return turn
    const holder = lease?.holder
    const { self, mayBeAlive } = yield* Presence
    if (holder && (holder.pid !== self.pid || holder.machine !== self.machine) && mayBeAlive(holder)) {
      return yield* new Refused({
        code: "turn_is_attended",
        problem: `${turn.turn_id} is run by process ${holder.pid}, which settles it.`,
        hint: "An agent reports with `loopx todo complete` and then stops.",
      })
    }
    const copy = yield* openCopy(Places.placeOf(goal, turn.agent_id, turn.mode ?? "in_place"), true)
    const caller = { goalId: goal.goal_id, agentId: turn.agent_id, turnId: turn.turn_id }
    const told: Report = lease?.stopped ? { ...report, ending: "interrupted", detail: stoppedByOwner } : report
    const recorder = yield* Recorder.make(goal.goal_id, turn)
    if (report.output) yield* recorder.hear({ type: "log", text: report.output })
    const live = { caller, goal, turn, todo, copy }
    const resumed = takeTurn(live, { resumed: true, work: Effect.succeed(told) }).pipe(
      recorder.around,
      Effect.tap(recorder.settled),
      // After any other failure the harness may settle again.
      Effect.onError((cause) => (objected(cause) ? giveUpOver(live, cause, told, recorder.settled) : Effect.void)),
    )
    // Of two that settle at once, the slower gets the result of the faster.
    return yield* Effect.catch(resumed, (error) =>
      objected(Cause.fail(error))
        ? error
        : Effect.flatMap(read, (now) => (now.turn.outcome ? Effect.succeed(now.turn) : Effect.fail(error))),
    )
  },
  Effect.withSpan("loopx.settle", {}, { captureStackTrace: false }),
)

/** Which turns to list. */
export interface Filter {
  readonly todoId?: string | undefined
  /** Default 100. */
  readonly limit?: number | undefined
  /** Only turns with a lower number, for paging. */
  readonly before?: number | undefined
}

/** Newest first. */
export const list = (caller: Caller, filter: Filter = {}): Request<ReadonlyArray<Turn>> =>
  inspect(caller, function* (view) {
    const todo = yield* Check.given(filter.todoId, (id) => find(view, id))
    return yield* view.turns({ ...filter, todoId: todo?.todo_id })
  })

/** One turn, live or settled. */
export const get = (caller: Caller, turnId: string): Request<Turn> => inspect(caller, (view) => findTurn(view, turnId))

/**
 * What a turn changed, as a patch: for one that delivered, its commit. Where that is long, the longest files are cut.
 * It is empty on a machine that has neither the commit nor the turn's snapshots.
 */
export const diff = (caller: Caller, turnId: string): Request<string, Workspace> =>
  Effect.flatMap(get(caller, turnId), (turn) =>
    Workspace.use((workspace) => workspace.diff(caller.goalId, Places.pastTurnOf(turn))),
  )

/** Every file of that change. */
export const files = (caller: Caller, turnId: string): Request<ReadonlyArray<ChangedFile>, Workspace> =>
  Effect.flatMap(get(caller, turnId), (turn) =>
    Workspace.use((workspace) => workspace.files(caller.goalId, Places.pastTurnOf(turn))),
  )

/** The whole patch of one of those files. */
export const fileDiff = Effect.fnUntraced(function* (
  caller: Caller,
  turnId: string,
  path: string,
): Effect.fn.Return<string, LoopxError, Store | Workspace> {
  const turn = yield* get(caller, turnId)
  const patch = yield* (yield* Workspace).fileDiff(caller.goalId, Places.pastTurnOf(turn), path)
  if (patch !== undefined) return patch
  return yield* Check.invalid(
    "unknown_file",
    `${turn.turn_id} did not change ${Check.quoted(path)}.`,
    `Run \`loopx log ${turn.turn_id}\` to see its files.`,
  )
})
