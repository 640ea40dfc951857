/** The `AgentHost` whose agent is the conversation that the plugin lives in. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { type AgentHostService, type Fault, type HostEvent, InvalidInput, type TurnRequest } from "@loopx/core"
import { type Cause, Effect, Queue, type Scope, Stream } from "effect"
import { makeReader } from "../piEvents.ts"
import { guardType, turnType } from "../wiring.ts"

const useTools =
  "In this conversation, report with your tools in place of the loopx commands: loopx_complete_todo, " +
  "loopx_report_progress, loopx_block_todo, loopx_ask_owner, loopx_note and loopx_add_todo."

/** pi's shell inherits this process's environment, and a `loopx` run from it has to act as the turn's agent. */
const lendEnvironment = (env: TurnRequest["env"]): Effect.Effect<unknown, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => {
      const before = Object.keys(env).map((name) => ({ name, value: process.env[name] }))
      Object.assign(process.env, env)
      return before
    }),
    (before) =>
      Effect.sync(() => {
        for (const { name, value } of before) {
          if (value === undefined) delete process.env[name]
          else process.env[name] = value
        }
      }),
  )

/** Does `meanwhile` again and again, until pi has come to rest. */
export const untilAtRest = Effect.fnUntraced(function* (ctx: ExtensionContext, meanwhile: () => void = () => {}) {
  while (!ctx.isIdle()) {
    meanwhile()
    yield* Effect.sleep("50 millis")
  }
})

export interface Options {
  /** What the turn that is starting is about. It is shown in place of the prompt. */
  readonly heading: () => string
  /** The user has aborted a turn's run. The turn then waits to be interrupted. */
  readonly onEscape: () => void
}

export const conversationHost = (
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  { heading, onEscape }: Options,
): AgentHostService => {
  const turn = Effect.fnUntraced(function* (
    queue: Queue.Queue<HostEvent, Fault | Cause.Done>,
    { prompt, env }: TurnRequest,
  ) {
    const reader = makeReader()
    let guardAborted = false
    let ended = false
    const hear = (event: unknown): void => {
      const events = reader.read(event) ?? []
      guardAborted ||= events.some((found) => found.type === "intervention" && found.kind === "abort")
      Queue.offerAllUnsafe(queue, events)
    }
    const listen = (): ReadonlyArray<() => void> => [
      pi.on("message_end", hear),
      pi.on("tool_execution_start", hear),
      pi.on("tool_execution_end", hear),
      pi.on("session_compact", ({ compactionEntry }) => hear({ type: "compaction_end", result: compactionEntry })),
      pi.events.on(guardType, (data) => hear({ type: "entry_appended", entry: { customType: guardType, data } })),
      pi.on("agent_settled", (event) => {
        if (event.aborted && !guardAborted) return onEscape()
        guardAborted = false
        hear(event)
        const end = reader.end(0, "")
        if (end === undefined) return
        Queue.offerUnsafe(queue, end)
        Queue.endUnsafe(queue)
        ended = true
      }),
    ]

    yield* untilAtRest(ctx)
    yield* lendEnvironment(env)
    yield* Effect.acquireRelease(Effect.sync(listen), (listeners) => {
      for (const stopListening of listeners) stopListening()
      // A turn that is cut off may be in the middle of an abort that the guard resumes, so one abort is not enough.
      return ended ? Effect.void : untilAtRest(ctx, () => ctx.abort())
    })
    pi.sendMessage(
      { customType: turnType, content: `${prompt}\n\n${useTools}`, display: true, details: heading() },
      { triggerTurn: true },
    )
  })

  return {
    name: "pi",
    reportsCost: true,
    preflight: Effect.suspend(() =>
      ctx.model !== undefined && ctx.modelRegistry.hasConfiguredAuth(ctx.model)
        ? Effect.void
        : new InvalidInput({ code: "no_model", problem: "pi has no model to ask.", hint: "Use /login or /model." }),
    ),
    run: (request) => Stream.callback((queue) => turn(queue, request)),
  }
}
