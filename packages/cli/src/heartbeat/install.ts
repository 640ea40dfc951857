/** From the flags of `loopx heartbeat install` to an installed heartbeat. */
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { AgentHost, type LoopxError } from "@loopx/core"
import { type Caller, Goals, Onboarding, Project, Quota, type Store } from "@loopx/interpreter"
import { Spelling, invalid } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { type Command, Flag } from "effect/cli"
import { hostFlags, hostLayer } from "../hosts/index.ts"
import { accountVariables } from "../hosts/programs.ts"
import { Self } from "../hosts/self.ts"
import { fallbackFlags } from "../run/fallback.ts"
import { withSaved } from "../run/savedHost.ts"
import { workerFlags } from "../run/flags.ts"
import { optional, toggle } from "../shell/command.ts"
import { listFlag, spelledFlag, textFlag } from "../shell/flags.ts"
import { loopxHome, variable } from "../shell/environment.ts"
import type { Platform } from "../shell/platform.ts"
import * as Formats from "./formats.ts"
import * as Schedulers from "./schedulers.ts"

export const installFlags = {
  agent: hostFlags,
  fallback: fallbackFlags,
  agentIds: listFlag("agent-id", "ID", "An agent to run (default: main)"),
  turn: workerFlags,
  every: spelledFlag("every", "DURATION", Spelling.duration, "How often to look for work (default: 10m)"),
  via: optional(Flag.Literals("via", Schedulers.names), "The scheduler (default: the one that this computer has)"),
  environmentFile: textFlag("environment-file", "FILE", "NAME=value lines, such as API keys, read at each tick"),
  yes: toggle("yes", "Consent to runs that nobody watches, within the goal's caps"),
}

type Options = Command.Command.Config.Infer<typeof installFlags>
type Steps<A> = Effect.fn.Return<A, LoopxError, Store | Platform>

const fileOf = (home: string, name: string, extension: string): string =>
  join(home, "heartbeats", `${name}.${extension}`)

const minutesOf = Effect.fnUntraced(function* ({ every }: Options): Steps<number> {
  const minutes = ((yield* every) ?? 600_000) / 60_000
  if (Number.isInteger(minutes) && minutes >= 1 && minutes <= 1440) return minutes
  return yield* invalid("invalid_interval", "--every has to be whole minutes, from 1m to 24h.", "Try --every 10m.")
})

/** The words that start loopx at a tick. Keys stay in the owner's file, and are never copied. */
const loopxOf = Effect.fnUntraced(function* ({ environmentFile }: Options): Steps<ReadonlyArray<string>> {
  const self = yield* Self
  if (environmentFile === undefined) {
    if (!(yield* variable("LOOPX_DATABASE_URL"))) return self
    const problem = "The heartbeat needs LOOPX_DATABASE_URL, and loopx writes no credential to a file."
    return yield* invalid(
      "missing_value",
      problem,
      "Put it into a file of your own, and name that with --environment-file.",
    )
  }
  if (existsSync(environmentFile)) return self.toSpliced(1, 0, `--env-file=${resolve(environmentFile)}`)
  return yield* invalid("no_such_file", `There is no file ${environmentFile}.`, "Write NAME=value lines into it first.")
})

const runFlagsOf = ({
  agent: { host, command, model, hostArgs, fullAccess, sandbox, sandboxAllow, sandboxWrite },
  fallback,
  turn: { noCommit, capabilities = [] },
}: Options): ReadonlyArray<string> => [
  ...Object.entries({ host, command, model }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}=${value}`],
  ),
  ...Object.entries(fallback).flatMap(([name, value]) => (value === undefined ? [] : [`--fallback-${name}=${value}`])),
  ...hostArgs.map((arg) => `--host-arg=${arg}`),
  ...capabilities.map((name) => `--available-capability=${name}`),
  ...(sandbox === undefined ? [] : [sandbox ? "--sandbox" : "--no-sandbox"]),
  ...sandboxAllow.map((address) => `--sandbox-allow=${address}`),
  ...sandboxWrite.map((path) => `--sandbox-write=${path}`),
  ...(fullAccess ? ["--full-access"] : []),
  ...(noCommit ? ["--no-commit"] : []),
]

export interface Installed extends Onboarding.Standing {
  readonly scheduler: Schedulers.Name
  readonly files: Schedulers.Files
  readonly crontab: string | null
}

export const install = Effect.fnUntraced(function* (caller: Caller, options: Options): Steps<Installed> {
  const { goalId } = caller
  const { root } = yield* Project.locate()
  const minutes = yield* minutesOf(options)
  const loopx = yield* loopxOf(options)
  const home = yield* loopxHome
  // A scheduler's format has no way to spell these.
  if (/[\p{Cc}\\]/u.test(home)) {
    const problem = "The path of LOOPX_HOME holds a backslash or a control character."
    return yield* invalid("invalid_home", problem, "Point LOOPX_HOME to a plainer path.")
  }
  // Named now, so that registering another agent later does not leave the heartbeat without one.
  const { goal, agents } = yield* Goals.get(caller)
  const known = agents.map(({ agent_id }) => agent_id)
  const byDefault = goal.parallel !== undefined ? [] : known.includes("main") ? ["main"] : known.slice(0, 1)
  const agentIds = options.agentIds?.length ? options.agentIds : byDefault
  for (const agentId of agentIds) yield* Quota.shouldRun({ goalId, agentId })
  yield* Effect.provide(
    AgentHost.use((host) => host.preflight),
    hostLayer(withSaved(options.agent, goal.host), root),
  )

  const before = (yield* Onboarding.standing(caller)).heartbeat
  const name = before?.name ?? `loopx-${goalId}-${createHash("sha256").update(root).digest("hex").slice(0, 8)}`
  const [script, log] = [fileOf(home, name, "sh"), fileOf(home, name, "log")]
  const who = [`--goal-id=${goalId}`, ...agentIds.map((id) => `--agent-id=${id}`)]
  const stateDir = yield* variable("LOOPX_STATE_DIR")
  const accounts = yield* Effect.forEach(accountVariables, (key) =>
    Effect.map(variable(key), (path) => [key, path && resolve(path)] as const),
  )
  const work: Formats.Work = {
    cwd: root,
    log,
    env: {
      PATH: yield* variable("PATH"),
      LOOPX_HOME: home,
      LOOPX_STATE_DIR: stateDir && resolve(stateDir),
      ...Object.fromEntries(accounts),
    },
    tick: [...loopx, "heartbeat", "tick", `--timer=${name}`, ...who.slice(0, 2)],
    run: [...loopx, "run", "--until-idle", ...who, ...runFlagsOf(options)],
  }
  const previous = Schedulers.names.find((each) => each === before?.scheduler)
  const scheduler = options.via ?? previous ?? (yield* Schedulers.detect)
  const { plan, start } = Schedulers.schedulers[scheduler]
  const { files: units, crontab } = yield* plan({ name, goalId, script, minutes })
  const files = { [script]: Formats.script(work), ...units }

  const switchOver = Effect.gen(function* () {
    yield* start(name, crontab)
    if (previous && previous !== scheduler) yield* Schedulers.takeOut(previous, name)
  }).pipe(
    Effect.onError(() => (previous === scheduler ? Effect.void : Effect.ignore(Schedulers.takeOut(scheduler, name)))),
  )
  const heartbeat = { name, scheduler, every_minutes: minutes, log, confirmed: options.yes }
  const standing = yield* Onboarding.installHeartbeat(caller, heartbeat, Schedulers.withFiles(files, switchOver))
  return { ...standing, scheduler, files, crontab: crontab ?? null }
})

/** The log stays. */
export const uninstall = Effect.fnUntraced(function* (
  caller: Caller,
): Steps<Onboarding.Standing & { readonly removed: boolean }> {
  const { heartbeat } = yield* Onboarding.standing(caller)
  const scheduler = Schedulers.names.find((each) => each === heartbeat?.scheduler)
  const home = yield* loopxHome
  const removal =
    heartbeat && scheduler
      ? Effect.andThen(
          Schedulers.takeOut(scheduler, heartbeat.name),
          Schedulers.remove(fileOf(home, heartbeat.name, "sh")),
        )
      : Effect.void
  return { ...(yield* Onboarding.uninstallHeartbeat(caller, removal)), removed: heartbeat !== null }
})
