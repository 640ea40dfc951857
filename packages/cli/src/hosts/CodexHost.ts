/** The host that drives Codex, with a new thread for each turn. */
import { type AgentHost, InvalidInput, ProcessHost, Subprocess, type TurnRequest } from "@loopx/core"
import { readSettings } from "@loopx/guard"
import { Duration, Effect, Exit, Layer, Stream } from "effect"
import { existsSync } from "node:fs"
import { hookEvents } from "../hook/wiring.ts"
import { guardVariables, variable } from "../shell/environment.ts"
import { makeReader } from "./codexOutput.ts"
import { rolloutReaders } from "./codexRollout.ts"
import { readSetup } from "./codexServer.ts"
import { hookedTurn } from "./hookedTurn.ts"
import { type Options, programs, type Services, userFolder } from "./programs.ts"
import { hookCommand } from "./self.ts"

/** A JSON string is a TOML string too. */
const quote = (text: string): string => JSON.stringify(text)
const setting = (key: string, toml: string): ReadonlyArray<string> => ["--config", `${key}=${toml}`]

/**
 * Without a network, the sandbox also refuses `spawnSync` and loopback listeners, which ordinary tests need. Behind
 * Codex's proxy, with no domain allowed, commands get a loopback interface of their own and still reach nothing.
 */
const isolatedNetwork = [
  ...setting("sandbox_workspace_write.network_access", "true"),
  ...setting("features.network_proxy", "{enabled=true,allow_local_binding=true}"),
]

const choosesNetwork = ({ args = [], fullAccess = false }: Options): boolean =>
  fullAccess || args.some((arg) => /network_(?:access|proxy)|^--profile|^-p$/.test(arg))

/** Adds loopx's hook and trusts it for this run alone. Codex's flag for that would trust every other hook too. */
const settingsFor = Effect.fnUntraced(function* (command: string, options: Options) {
  const group = `[{hooks=[{type="command",command=${quote(yield* hookCommand("codex"))}}]}]`
  // A subagent's start is the one event that is sure to name its transcript.
  const hooks = [...hookEvents.codex, "SubagentStart"].flatMap((event) => setting(`hooks.${event}`, group))
  const setup = yield* readSetup(command, process.cwd(), hooks)
  const ours = setup.hooks.filter(({ source }) => source === "sessionFlags")
  const trust = ours.map(({ key, currentHash }) => `${quote(key)}={trusted_hash=${quote(currentHash)}}`)
  const network = process.platform === "linux" && setup.mayIsolateNetwork && !choosesNetwork(options)
  return [...hooks, ...setting("hooks.state", `{${trust.join(",")}}`), ...(network ? isolatedNetwork : [])]
})

const argumentsFor = (options: Options, { env, model = options.model }: TurnRequest): ReadonlyArray<string> => [
  "exec",
  "--json",
  "--skip-git-repo-check",
  `--sandbox=${options.fullAccess ? "danger-full-access" : "workspace-write"}`,
  ...setting("approval_policy", '"never"'),
  // Without a network it would reconnect for ever.
  ...setting("features.unbounded_connection_retries", "false"),
  // The agent reports by writing to the store, which lies outside a git worktree. Compilers write to the cache.
  ...[env.LOOPX_STATE_DIR, userFolder("cache")].flatMap((folder) =>
    folder === undefined || options.fullAccess || !existsSync(folder) ? [] : ["--add-dir", folder],
  ),
  // A login shell resets the PATH, and the user's policy may drop variables. Either would cut the agent off from loopx.
  ...setting("allow_login_shell", "false"),
  ...Object.entries(env)
    .filter(([name]) => /^(?:PATH|LOOPX_ROLE|LOOPX_\w+_(?:ID|DIR))$/.test(name))
    .flatMap(([name, value]) => setting(`shell_environment_policy.set.${name}`, quote(value))),
  ...(model === undefined ? [] : ["--model", model]),
]

const refuseUnreachableStore = (options: Options): Effect.Effect<void, InvalidInput> =>
  Effect.flatMap(variable("LOOPX_DATABASE_URL"), (url) =>
    url && !choosesNetwork(options)
      ? new InvalidInput({
          code: "store_unreachable",
          problem: "Codex's sandbox has no network, so the agent could not report to LOOPX_DATABASE_URL.",
          hint: "Allow it with --host-arg=--config=sandbox_workspace_write.network_access=true.",
        })
      : Effect.void,
  )

const notices = (): ReadonlyArray<string> =>
  process.env.CODEX_API_KEY
    ? ["CODEX_API_KEY is set, so Codex bills that API key and not a subscription. To use a subscription, unset it."]
    : []

export const layer = (given: Options): Layer.Layer<AgentHost, never, Services> =>
  Effect.gen(function* () {
    // Its own sandbox would close again what loopx's has been told to allow.
    const options = (yield* Subprocess.Confinement) === undefined ? given : { ...given, fullAccess: true }
    const { command = "codex", args: more = [] } = options
    // Asked again after a failure, and now and then, because an update of Codex may hash hooks in another way.
    const settings = yield* Effect.cachedWithTTL(settingsFor(command, options), (exit) =>
      Exit.isSuccess(exit) ? Duration.minutes(10) : Duration.zero,
    )
    const run = Effect.fnUntraced(function* (request: TurnRequest) {
      const { prompt: stdin, cwd } = request
      // Without its hook, the guard still watches the output and ends a loop, and the turn's log says so.
      const args = [...argumentsFor(options, request), ...(yield* Effect.orElseSucceed(settings, () => [])), ...more]
      const reader = makeReader()
      return hookedTurn({
        // No hook can stop Codex.
        graceMillis: 0,
        stop: request.stop,
        transcriptReader: rolloutReaders(reader.count, readSettings(yield* guardVariables).settings),
        start: ({ env, stop }) =>
          ProcessHost.turn("codex", { command, args, cwd, env: { ...request.env, ...env }, stdin, stop }, () => reader),
      })
    })
    return ProcessHost.layer({
      name: "codex",
      reportsCost: false,
      reportsActivity: true,
      preflight: Effect.andThen(ProcessHost.version(command, programs.codex.install), refuseUnreachableStore(options)),
      notices: Effect.sync(notices),
      run: (request) => Stream.unwrap(run(request)),
    })
  }).pipe(Layer.unwrap)
