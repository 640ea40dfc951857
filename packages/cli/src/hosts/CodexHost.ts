/** The host that drives Codex, with a new thread for each turn. */
import { type AgentHost, InvalidInput, ProcessHost, type TurnRequest } from "@loopx/core"
import { Duration, Effect, Exit, Layer, Stream } from "effect"
import { hookEvents } from "../hook/wiring.ts"
import { listHooks } from "./codexHooks.ts"
import { makeReader } from "./codexOutput.ts"
import { hookedTurn } from "./hookedTurn.ts"
import { type Options, programs, type Services } from "./programs.ts"
import { hookCommand } from "./self.ts"

/** A JSON string is a TOML string too. */
const quote = (text: string): string => JSON.stringify(text)
const setting = (key: string, toml: string): ReadonlyArray<string> => ["--config", `${key}=${toml}`]

/** Adds loopx's hook and trusts it for this run alone. Codex's flag for that would trust every other hook too. */
const hookSettings = Effect.fnUntraced(function* (command: string) {
  const group = `[{hooks=[{type="command",command=${quote(yield* hookCommand("codex"))}}]}]`
  const hooks = hookEvents.codex.flatMap((event) => setting(`hooks.${event}`, group))
  const ours = (yield* listHooks(command, process.cwd(), hooks)).filter(({ source }) => source === "sessionFlags")
  const trust = ours.map(({ key, currentHash }) => `${quote(key)}={trusted_hash=${quote(currentHash)}}`)
  return [...hooks, ...setting("hooks.state", `{${trust.join(",")}}`)]
})

const argumentsFor = ({ model, fullAccess }: Options, env: TurnRequest["env"]): ReadonlyArray<string> => [
  "exec",
  "--json",
  "--skip-git-repo-check",
  `--sandbox=${fullAccess ? "danger-full-access" : "workspace-write"}`,
  ...setting("approval_policy", '"never"'),
  // The agent reports by writing to the store, which lies outside the workspace in a git worktree.
  ...(env.LOOPX_STATE_DIR === undefined || fullAccess ? [] : ["--add-dir", env.LOOPX_STATE_DIR]),
  // A login shell resets the PATH, and the user's policy may drop variables. Either would cut the agent off from loopx.
  ...setting("allow_login_shell", "false"),
  ...Object.entries(env)
    .filter(([name]) => /^(?:PATH|LOOPX_ROLE|LOOPX_\w+_(?:ID|DIR))$/.test(name))
    .flatMap(([name, value]) => setting(`shell_environment_policy.set.${name}`, quote(value))),
  ...(model === undefined ? [] : ["--model", model]),
]

const refuseUnreachableStore = ({ args = [], fullAccess }: Options): Effect.Effect<void, InvalidInput> =>
  process.env.LOOPX_DATABASE_URL && !fullAccess && !args.some((arg) => arg.includes("network_access"))
    ? Effect.fail(
        new InvalidInput({
          code: "store_unreachable",
          problem: "Codex's sandbox has no network, so the agent could not report to LOOPX_DATABASE_URL.",
          hint: "Allow it with --host-arg=--config=sandbox_workspace_write.network_access=true.",
        }),
      )
    : Effect.void

export const layer = (options: Options): Layer.Layer<AgentHost, never, Services> =>
  Effect.gen(function* () {
    const { command = "codex", args: more = [] } = options
    // Asked again after a failure, and now and then, because an update of Codex may hash hooks in another way.
    const hooks = yield* Effect.cachedWithTTL(hookSettings(command), (exit) =>
      Exit.isSuccess(exit) ? Duration.minutes(10) : Duration.zero,
    )
    const run = Effect.fnUntraced(function* ({ prompt, cwd, env, stop, model = options.model }: TurnRequest) {
      // Without its hook, the guard still watches the output and ends a loop, and the turn's log says so.
      const args = [
        ...argumentsFor({ ...options, model }, env),
        ...(yield* Effect.orElseSucceed(hooks, () => [])),
        ...more,
      ]
      const reader = makeReader()
      return hookedTurn({
        // No hook can stop Codex.
        graceMillis: 0,
        readTranscript: reader.readTranscript,
        start: (hookEnv) =>
          ProcessHost.turn(
            "codex",
            { command, args, cwd, env: { ...env, ...hookEnv }, stdin: prompt, stop },
            () => reader,
          ),
      })
    })
    return ProcessHost.layer({
      name: "codex",
      reportsCost: false,
      preflight: Effect.andThen(ProcessHost.version(command, programs.codex.install), refuseUnreachableStore(options)),
      run: (request) => Stream.unwrap(run(request)),
    })
  }).pipe(Layer.unwrap)
