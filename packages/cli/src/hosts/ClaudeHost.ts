/** The host that drives Claude Code, with a new session for each turn. */
import { type AgentHost, type Fault, type HostEvent, ProcessHost, type TurnRequest } from "@loopx/core"
import { type Cause, Deferred, Effect, Latch, type Layer, Option, Queue, Stream } from "effect"
import { hookEvents } from "../hook/wiring.ts"
import { makeReader } from "./claudeOutput.ts"
import { answerPermission, leastPermissions, withheldTools } from "./claudePermissions.ts"
import { hookedTurn } from "./hookedTurn.ts"
import { type Options, programs, type Services } from "./programs.ts"
import { hookCommand } from "./self.ts"
import { hookGroup } from "./settings.ts"

const streaming = [
  "--print",
  "--verbose",
  "--input-format=stream-json",
  "--output-format=stream-json",
  "--include-partial-messages",
]

const argumentsFor = (options: Options, request: TurnRequest, hook: string): ReadonlyArray<string> => {
  const { env, maxCostUsd = 0, model = options.model } = request
  const hooks = Object.fromEntries(hookEvents.claude.map((event) => [event, [hookGroup(hook)]]))
  return [
    ...(options.fullAccess ? ["--permission-mode", "bypassPermissions"] : leastPermissions),
    withheldTools,
    ...streaming,
    `--settings=${JSON.stringify({ hooks, disableAllHooks: false })}`,
    // Under Claude Code's own sandbox, the agent could not report from a worktree otherwise.
    ...(env.LOOPX_STATE_DIR === undefined ? [] : [`--add-dir=${env.LOOPX_STATE_DIR}`]),
    ...(model === undefined ? [] : ["--model", model]),
    ...(maxCostUsd > 0 && maxCostUsd < Infinity ? ["--max-budget-usd", `${maxCostUsd}`] : []),
    ...(options.args ?? []),
  ]
}

const userMessage = (content: string): object => ({ type: "user", message: { role: "user", content } })

/** Claude Code tells its cost unasked only at the very end, which a turn that is cut off never reaches. */
const askForUsage = (): object => ({
  type: "control_request",
  request_id: crypto.randomUUID(),
  request: { subtype: "get_usage", skip_behaviors: true },
})

/** How long Claude Code may sit idle behind its background commands before it gets `lastCall`. */
const patience = "15 seconds"

/** A dev server never ends, and a long test run does. Only the agent knows which it has started. */
const lastCall =
  "Your background commands are still running. This turn ends with your next answer, and they end with it. " +
  "If you need the result of one, wait for it now and finish the work. Otherwise just say that you are done."

const turn = Effect.fnUntraced(function* (
  options: Options,
  request: TurnRequest,
): Effect.fn.Return<Stream.Stream<HostEvent, Fault, Services>> {
  const { prompt, cwd, env, stop = Effect.never } = request
  const args = argumentsFor(options, request, yield* hookCommand("claude"))
  const input = yield* Queue.unbounded<object, Cause.Done>()
  const send = (message: object): void => void Queue.offerUnsafe(input, message)
  const [spent, idle, busy] = [yield* Latch.make(), yield* Latch.make(), yield* Latch.make()]
  const abandoned = yield* Deferred.make<void>()
  let calledLast = false

  const reader = makeReader({
    onSpent: () => spent.openUnsafe(),
    onLine: (line) => {
      const answer = answerPermission(line, cwd)
      if (answer !== undefined) send(answer)
    },
    onActivity: (activity) => {
      // Claude Code waits for more input until it is closed.
      if (activity === "finished") Queue.endUnsafe(input)
      if (activity === "idle" && calledLast) Deferred.doneUnsafe(abandoned, Effect.void)
      const [opened, closed] = activity === "idle" ? [idle, busy] : [busy, idle]
      closed.closeUnsafe()
      opened.openUnsafe()
    },
  })
  const meterCost = Effect.gen(function* () {
    yield* spent.await
    yield* spent.close
    send(askForUsage())
    yield* Effect.sleep("2 seconds")
  })
  const callLast = Effect.gen(function* () {
    yield* idle.await
    if (Option.isSome(yield* Effect.timeoutOption(busy.await, patience))) return
    calledLast = true
    send(userMessage(lastCall))
    return yield* Effect.never
  })

  send(userMessage(prompt))
  const stdin = Stream.map(Stream.fromQueue(input), (message) => `${JSON.stringify(message)}\n`)
  return hookedTurn({
    graceMillis: 10_000,
    stop: Effect.andThen(Effect.race(stop, Deferred.await(abandoned)), Effect.sync(reader.beforeStop)),
    start: (hooked) =>
      ProcessHost.turn(
        "claude",
        { command: options.command ?? "claude", args, cwd, stdin, stop: hooked.stop, env: { ...env, ...hooked.env } },
        () => reader,
      ),
  }).pipe(Stream.interruptWhen(Effect.race(Effect.forever(meterCost), Effect.forever(callLast))))
})

const notices = (): ReadonlyArray<string> => {
  const key = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"].find((name) => process.env[name])
  return [
    key === undefined
      ? "With a subscription, Claude Code's cost is a list price that nobody is billed. The money cap counts it all the same."
      : `${key} is set, so Claude Code bills that API key and not a subscription. To use a subscription, unset it.`,
  ]
}

export const layer = (options: Options): Layer.Layer<AgentHost, never, Services> =>
  ProcessHost.layer({
    name: "claude",
    reportsCost: true,
    reportsActivity: true,
    preflight: ProcessHost.version(options.command ?? "claude", programs.claude.install),
    notices: Effect.sync(notices),
    run: (request) => Stream.unwrap(turn(options, request)),
  })
