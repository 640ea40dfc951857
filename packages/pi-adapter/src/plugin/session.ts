/** The goal half of the plugin, for one session of pi in a project: `/loopx`, the model's tools and the status line. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as NodeServices from "@effect/platform-node/NodeServices"
import { InvalidInput, type LoopxError, Refused, Text } from "@loopx/core"
import {
  AgentTools,
  type Caller,
  type Checker,
  Goals,
  Project,
  Projections,
  Store,
  type Workspace,
} from "@loopx/interpreter"
import { reasonOf } from "@loopx/interpreter/internal"
import { Cause, Effect, Exit, Fiber, Layer, ManagedRuntime } from "effect"
import { subcommands } from "../wiring.ts"
import { answerInDialogs, answerTyped } from "./answers.ts"
import { statusLine, statusScreen } from "./words.ts"
import { work } from "./work.ts"

export interface Session {
  readonly command: (args: string) => Promise<void>
  readonly close: () => Promise<void>
}

type Job<A> = Effect.Effect<A, LoopxError, Store | Workspace | Checker>

/** Whose turn this process is in: one of `loopx run`, or one that the conversation is taking. */
const turnCaller = (): Partial<Caller> => ({
  goalId: process.env.LOOPX_GOAL_ID || undefined,
  agentId: process.env.LOOPX_AGENT_ID || undefined,
  turnId: process.env.LOOPX_TURN_ID || undefined,
})

const usage = Object.entries(subcommands).map(([name, description]) => `\n  /loopx ${name.padEnd(8)}${description}`)

export const openSession = (pi: ExtensionAPI, ctx: ExtensionContext): Session => {
  const runtime = ManagedRuntime.make(Layer.provide(Project.layer({ cwd: ctx.cwd }), NodeServices.layer))
  const inherited = turnCaller()
  let chosen = { goalId: inherited.goalId, agentId: inherited.agentId }
  let worker: Fiber.Fiber<void, unknown> | undefined
  let watcher: Fiber.Fiber<void, unknown> | undefined

  const say = (text: string, level: "info" | "warning" | "error" = "info"): void =>
    ctx.hasUI ? ctx.ui.notify(Text.printable(text), level) : console.error(Text.printable(text))

  /** The person at the keyboard is the owner, unless pi itself was started as an agent. */
  const user: Job<Caller> = Effect.suspend(() =>
    Effect.map(Goals.resolve(chosen.goalId), (goalId) => ({ ...inherited, goalId })),
  )
  const agent: Job<AgentTools.AgentCaller> = Effect.gen(function* () {
    const { goalId = chosen.goalId, agentId = chosen.agentId, turnId } = turnCaller()
    return yield* AgentTools.asAgent({ goalId: yield* Goals.resolve(goalId), agentId, turnId })
  })
  /** The services' hints name the command line's flags. */
  const explain = (cause: Cause.Cause<unknown>): string =>
    reasonOf(Cause.squash(cause)).replace(/--(?:goal|agent)-id(?: ID)?/, "/loopx use GOAL [AGENT]")

  const keepStatus: Job<void> = Effect.gen(function* () {
    while (true) {
      const goal = yield* Effect.flatMap(user, (caller) => Projections.goalStatus(caller, { limit: 1 }))
      ctx.ui.setStatus("loopx", statusLine(goal, worker !== undefined))
      // A running turn's usage, and a budget's window, change without an event.
      const changed = Store.use((store) => store.changed(goal.goal_id, goal.seq))
      yield* Effect.timeoutOption(changed, goal.running.length > 0 ? "2 seconds" : "1 minute")
    }
  }).pipe(
    Effect.catch(({ problem }) => Effect.sync(() => ctx.ui.setStatus("loopx", `loopx: ${Text.oneLine(problem, 80)}`))),
  )
  let closed = false
  const watch = (): void => {
    watcher?.interruptUnsafe()
    if (ctx.hasUI && !closed) watcher = runtime.runFork(keepStatus)
  }

  const start = Effect.fnUntraced(function* (commit: boolean) {
    if (worker !== undefined) return "This conversation is working on the goal already."
    if (inherited.turnId !== undefined) {
      const problem = "This pi is itself taking a turn of `loopx run`."
      return yield* new Refused({ code: "inside_turn", problem, hint: "Let that run start the next one." })
    }
    const fiber = (worker = runtime.runFork(work({ pi, ctx, agent: yield* agent, commit, say })))
    fiber.addObserver((exit) => {
      worker = undefined
      if (Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause)) say(explain(exit.cause), "error")
      watch()
    })
    // Without a user interface pi exits when the command returns.
    if (!ctx.hasUI) yield* Fiber.await(fiber)
    return undefined
  })

  const stop: Effect.Effect<string> = Effect.suspend(() =>
    worker === undefined
      ? Effect.succeed("This conversation is not working on the goal.")
      : Effect.as(Fiber.interrupt(worker), "Stopped. /loopx start carries on."),
  )

  const use = Effect.fnUntraced(function* (goalId: string, agentId: string | undefined) {
    const named = yield* AgentTools.asAgent({ goalId, agentId })
    yield* stop
    chosen = { goalId: named.goalId, agentId: named.agentId }
    return `Using goal ${named.goalId}, as agent ${named.agentId}.`
  })

  const obey = (line: string): Job<string | undefined> => {
    const [, name = "", args = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? []
    const verb = name.toLowerCase() || "status"
    const [first = "", second] = args.split(/\s+/)
    if (verb === "status") return Effect.map(Effect.flatMap(user, Projections.goalStatus), statusScreen)
    if (verb === "start" && (args === "" || args === "--no-commit")) return start(args === "")
    if (verb === "stop") return stop
    if (verb === "answer") return Effect.flatMap(user, (caller) => answerInDialogs(caller, ctx.ui))
    if (verb === "approve" || verb === "reject")
      return Effect.flatMap(user, (caller) => answerTyped(caller, verb, args))
    if (verb === "use" && first !== "") return use(first, second)
    const problem = `/loopx does not know "${Text.oneLine(line, 60)}".`
    return new InvalidInput({ code: "bad_usage", problem, hint: `Use one of:${usage.join("")}` })
  }

  for (const { name, title, description, readOnly, inputSchema, call } of AgentTools.all) {
    pi.registerTool({
      name,
      label: title,
      description,
      parameters: inputSchema,
      annotations: { readOnlyHint: readOnly },
      // A claim has to come after the edits that were sent with it.
      executionMode: readOnly ? "parallel" : "sequential",
      execute: async (_, input, signal) => {
        const exit = await runtime.runPromiseExit(
          Effect.flatMap(agent, (caller) => call(caller, input)),
          { signal },
        )
        if (Exit.isFailure(exit)) throw new Error(explain(exit.cause))
        return { content: [{ type: "text", text: exit.value }], details: undefined }
      },
    })
  }
  watch()

  return {
    command: async (args) => {
      const exit = await runtime.runPromiseExit(Effect.suspend(() => obey(args)))
      if (closed) return
      if (Exit.isFailure(exit)) say(explain(exit.cause), "error")
      else if (exit.value !== undefined) say(exit.value)
      watch()
    },
    close: async () => {
      closed = true
      // The turn is settled first, while the store is still open.
      await Effect.runPromise(stop)
      await runtime.dispose()
    },
  }
}
