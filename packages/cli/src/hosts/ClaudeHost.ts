/** The host that drives Claude Code, with a new session for each turn. */
import { type AgentHost, ProcessHost, type TurnRequest } from "@loopx/core"
import { Deferred, Effect, type Layer, Queue, Stream } from "effect"
import { hookEvents } from "../hook/wiring.ts"
import { makeReader } from "./claudeOutput.ts"
import { hookedTurn } from "./hookedTurn.ts"
import { type Options, programs, type Services } from "./programs.ts"
import { hookCommand } from "./self.ts"
import { hookGroup } from "./settings.ts"

/** A shell, and edits inside the workspace. Reading the workspace needs no permission; whatever else would ask is denied. */
const leastPermissions = ["--permission-mode", "dontAsk", "--allowedTools", "Bash,Edit(./**)"]

const streaming = [
  "--print",
  "--verbose",
  "--input-format=stream-json",
  "--output-format=stream-json",
  "--include-partial-messages",
]

const argumentsFor = ({ model, args = [], fullAccess }: Options, hook: string, maxCostUsd?: number) => {
  const hooks = Object.fromEntries(hookEvents.claude.map((event) => [event, [hookGroup(hook)]]))
  return [
    ...(fullAccess ? ["--permission-mode", "bypassPermissions"] : leastPermissions),
    ...streaming,
    `--settings=${JSON.stringify({ hooks, disableAllHooks: false })}`,
    ...(model === undefined ? [] : ["--model", model]),
    ...(maxCostUsd !== undefined && maxCostUsd > 0 && maxCostUsd < Infinity
      ? ["--max-budget-usd", `${maxCostUsd}`]
      : []),
    ...args,
  ]
}

const jsonLine = (value: unknown): string => `${JSON.stringify(value)}\n`

/** Claude Code tells its cost unasked only at the very end, which a turn that is cut off never reaches. */
const askForUsage = (count: number): string =>
  jsonLine({
    type: "control_request",
    request_id: `usage-${count}`,
    request: { subtype: "get_usage", skip_behaviors: true },
  })

export const layer = (options: Options): Layer.Layer<AgentHost, never, Services> => {
  const { command = "claude" } = options
  const run = Effect.fnUntraced(function* ({ prompt, cwd, env, maxCostUsd, stop, model = options.model }: TurnRequest) {
    const args = argumentsFor({ ...options, model }, yield* hookCommand("claude"), maxCostUsd)
    const spent = yield* Queue.sliding<void>(1)
    const answered = yield* Deferred.make<void>()
    const questions = Stream.fromQueue(spent).pipe(
      Stream.zipWithIndex,
      Stream.flatMap(([, count]) =>
        Stream.concat(Stream.succeed(askForUsage(count)), Stream.drain(Stream.fromEffect(Effect.sleep("10 seconds")))),
      ),
      Stream.interruptWhen(Deferred.await(answered)),
    )
    const stdin = Stream.concat(
      Stream.succeed(jsonLine({ type: "user", message: { role: "user", content: prompt } })),
      questions,
    )
    const reader = makeReader({
      onSpent: () => Queue.offerUnsafe(spent, undefined),
      onResult: () => Deferred.doneUnsafe(answered, Effect.void),
    })
    return hookedTurn({
      graceMillis: 10_000,
      start: (hookEnv) =>
        ProcessHost.turn("claude", { command, args, cwd, env: { ...env, ...hookEnv }, stdin, stop }, () => reader),
    })
  })
  return ProcessHost.layer({
    name: "claude",
    reportsCost: true,
    preflight: ProcessHost.version(command, programs.claude.install),
    run: (request) => Stream.unwrap(run(request)),
  })
}
