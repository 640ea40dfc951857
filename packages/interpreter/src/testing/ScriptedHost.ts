/** An agent that is a function, in place of a model. */
import { Clock, Context, Effect, Layer, Queue, Stream } from "effect"
import { AgentHost, type HostEvent, type LoopxError, type TurnRequest } from "@loopx/core"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { Files } from "./MemoryWorkspace.ts"
import type { Edits } from "./Trees.ts"

/** One call of the scripted host. */
export interface HostCall {
  readonly request: TurnRequest
  /** Give it to a service to act as this turn's agent. */
  readonly caller: Caller
  /** Empty in a planning turn. */
  readonly todoId: string
  /** When the host was called, in epoch milliseconds. */
  readonly at: number
}

/** What a scripted agent knows and can do. */
export interface ScriptedTurn extends HostCall {
  /** Changes pretend files in the turn's workspace. */
  readonly edit: (edits: Edits) => Effect.Effect<void>
  /** Reports usage, a tool call or any other event, at once. */
  readonly emit: (event: HostEvent) => Effect.Effect<void>
}

/** The services that a scripted agent may use. */
export type ScriptServices = Store | Workspace | Checker | Files

/** What the agent does in a turn. It ends as `completed` unless it fails, or emits an `end` event of its own. */
export type AgentScript = (turn: ScriptedTurn) => Effect.Effect<unknown, LoopxError, ScriptServices>

/** Every call of the host so far, oldest first. */
export class HostCalls extends Context.Service<HostCalls, ReadonlyArray<HostCall>>()(
  "@loopx/interpreter/testing/HostCalls",
) {}

const make = Effect.fnUntraced(function* (script: AgentScript) {
  const services = yield* Effect.context<ScriptServices>()
  const files = yield* Files
  const calls: Array<HostCall> = []

  const play = Effect.fnUntraced(function* (request: TurnRequest, emit: ScriptedTurn["emit"]) {
    const { env, cwd } = request
    const call: HostCall = {
      request,
      caller: { goalId: env.LOOPX_GOAL_ID ?? "", agentId: env.LOOPX_AGENT_ID, turnId: env.LOOPX_TURN_ID },
      todoId: env.LOOPX_TODO_ID ?? "",
      at: yield* Clock.currentTimeMillis,
    }
    calls.push(call)
    yield* script({ ...call, emit, edit: (edits) => files.edit(edits, cwd) }).pipe(
      Effect.updateContext((own: Context.Context<never>) => Context.merge(services, own)),
      Effect.matchEffect({
        onSuccess: () => emit({ type: "end", outcome: "completed", detail: "" }),
        onFailure: (error) => emit({ type: "end", outcome: "failed", detail: error.message }),
      }),
    )
  })

  const run = (request: TurnRequest): Stream.Stream<HostEvent> =>
    Stream.callback<HostEvent>((queue) =>
      // A defect, such as a failed assertion in the script, reaches the test.
      Effect.catchCause(
        play(request, (event) => Effect.asVoid(Queue.offer(queue, event))),
        (cause) => Queue.failCause(queue, cause),
      ),
    ).pipe(Stream.takeUntil((event) => event.type === "end"))

  const host = { name: "scripted", reportsCost: true, preflight: Effect.void, run }
  return Context.add(Context.make(AgentHost, host), HostCalls, calls)
})

/** Without a script, the agent does nothing. */
export const layerHost = (
  script: AgentScript = () => Effect.void,
): Layer.Layer<AgentHost | HostCalls, never, ScriptServices> => Layer.effectContext(make(script))
