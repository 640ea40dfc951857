/** Asks Codex which hooks it sees and whether it trusts them. It skips an untrusted hook without a word. */
import { Fault, Subprocess } from "@loopx/core"
import { Effect, Option, Result, Schema, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"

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
  Schema.fromJsonString(
    Schema.Struct({
      id: Schema.Literal(2),
      result: Schema.optional(Schema.Struct({ data: Schema.Array(Schema.Struct({ hooks: Schema.Array(Hook) })) })),
    }),
  ),
)

export const listHooks = (
  command: string,
  cwd: string,
  config: ReadonlyArray<string> = [],
): Effect.Effect<ReadonlyArray<CodexHook>, Fault, ChildProcessSpawner.ChildProcessSpawner> => {
  const requests = [
    { id: 1, method: "initialize", params: { clientInfo: { name: "loopx", version: "1" } } },
    { method: "initialized" },
    { id: 2, method: "hooks/list", params: { cwds: [cwd] } },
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
    Stream.runHead,
    Effect.timeoutOrElse({ duration: "30 seconds", orElse: () => Effect.succeedNone }),
    Effect.flatMap((answer) => {
      const data = Option.getOrUndefined(answer)?.result?.data
      return data === undefined ? Effect.fail(silent) : Effect.succeed(data.flatMap(({ hooks }) => hooks))
    }),
  )
}
