/** Asks Codex how it is set up: which hooks it trusts, as it skips the others without a word, and what its sandbox does. */
import { Fault, Subprocess } from "@loopx/core"
import { Effect, Option, Result, Schema, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { field, listOf } from "../hook/payload.ts"

const Hook = Schema.Struct({
  key: Schema.String,
  command: Schema.optional(Schema.NullOr(Schema.String)),
  source: Schema.String,
  enabled: Schema.Boolean,
  currentHash: Schema.String,
  trustStatus: Schema.String,
})
export type CodexHook = typeof Hook.Type

const decodeAnswer = Schema.decodeUnknownOption(
  Schema.fromJsonString(Schema.Struct({ id: Schema.Literals([1, 2, 3]), result: Schema.optional(Schema.Unknown) })),
)

const decodeHooks = Schema.decodeUnknownOption(
  Schema.Struct({ data: Schema.Array(Schema.Struct({ hooks: Schema.Array(Hook) })) }),
)

export interface CodexSetup {
  readonly hooks: ReadonlyArray<CodexHook>
  /** It has its network proxy, and the user's configuration says nothing of the sandbox's network. */
  readonly mayIsolateNetwork: boolean
}

export const readSetup = (
  command: string,
  cwd: string,
  config: ReadonlyArray<string> = [],
): Effect.Effect<CodexSetup, Fault, ChildProcessSpawner.ChildProcessSpawner> => {
  const requests = [
    { id: 0, method: "initialize", params: { clientInfo: { name: "loopx", version: "1" } } },
    { method: "initialized" },
    { id: 1, method: "hooks/list", params: { cwds: [cwd] } },
    { id: 2, method: "config/read", params: { cwd } },
    { id: 3, method: "experimentalFeature/list", params: {} },
  ]
  // The server stops when its input ends, answered or not.
  const stdin = Stream.concat(Stream.fromIterable(requests.map((body) => `${JSON.stringify(body)}\n`)), Stream.never)
  const silent = new Fault({
    code: "codex_hooks_unknown",
    problem: `\`${command} app-server\` did not list its hooks.`,
    hint: "Run it to see whether Codex's configuration loads, and update Codex if it is old.",
  })
  return Subprocess.lines({ command, args: ["app-server", ...config], cwd, stdin }).pipe(
    Stream.filterMap((event) =>
      Result.fromOption(event.type === "line" ? decodeAnswer(event.text) : Option.none(), () => event),
    ),
    Stream.take(3),
    Stream.interruptWhen(Effect.sleep("30 seconds")),
    Stream.runCollect,
    Effect.flatMap((answers) => {
      const [hooks, settings, features] = [1, 2, 3].map((id) => answers.find((answer) => answer.id === id)?.result)
      const data = Option.getOrUndefined(decodeHooks(hooks))?.data
      if (data === undefined) return Effect.fail(silent)
      const own = field(settings, "config")
      const chosen =
        field(field(own, "sandbox_workspace_write"), "network_access") ||
        field(field(own, "features"), "network_proxy") ||
        field(own, "default_permissions")
      const hasProxy = listOf(field(features, "data")).some(
        (feature) => field(feature, "name") === "network_proxy" && field(feature, "stage") !== "removed",
      )
      return Effect.succeed({
        hooks: data.flatMap((place) => place.hooks),
        mayIsolateNetwork: hasProxy && own !== undefined && !chosen,
      })
    }),
  )
}
