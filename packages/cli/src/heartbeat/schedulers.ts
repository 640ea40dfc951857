/** Puts a heartbeat into the user's own scheduler, and takes it out. Nothing here needs root. */
import { existsSync } from "node:fs"
import { homedir, userInfo } from "node:os"
import { join } from "node:path"
import { Fault, InvalidInput, type LoopxError, Text } from "@loopx/core"
import { Effect, FileSystem, Option } from "effect"
import { isOnPath, reasonOf, replaceFile } from "@loopx/interpreter/internal"
import type { Platform } from "../shell/platform.ts"
import { type Answer, answerOf } from "../shell/program.ts"
import * as Formats from "./formats.ts"

export const names = ["systemd", "launchd", "cron"] as const
export type Name = (typeof names)[number]

type Step<A = void> = Effect.Effect<A, LoopxError, Platform>

/** Contents by path. */
export type Files = Readonly<Record<string, string>>

export interface Scheduler {
  readonly program: string
  /** Where its files for a heartbeat of this name go. */
  readonly paths: (name: string) => ReadonlyArray<string>
  /** What to write, and the line for the crontab. It refuses a job that the scheduler cannot express. */
  readonly plan: (job: Formats.Job) => Effect.Effect<{ readonly files: Files; readonly crontab?: string }, InvalidInput>
  readonly start: (name: string, crontab?: string) => Step
  readonly stop: (name: string) => Step
}

const ask = (command: string, args: ReadonlyArray<string>, stdin?: string): Step<Answer> =>
  answerOf({ command, args, cwd: "/", stdin, env: { LC_ALL: "C" } })

const refusal = (command: string, args: ReadonlyArray<string>, { code, stderr }: Answer): Fault =>
  new Fault({
    code: "scheduler_failed",
    problem: `\`${[command, ...args].join(" ")}\` exited with ${code}: ${Text.oneLine(stderr.join(" "), 300) || "it gave no reason."}`,
    hint: "Mend that and try again, or install with another --via.",
  })

const demand = (command: string, args: ReadonlyArray<string>, stdin?: string): Step =>
  Effect.flatMap(ask(command, args, stdin), (answer) =>
    answer.code === 0 ? Effect.void : refusal(command, args, answer),
  )

const systemctl = (...args: ReadonlyArray<string>): Step => demand("systemctl", ["--user", ...args])

const unitPath = (file: string): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user", file)

const systemd: Scheduler = {
  program: "systemctl",
  paths: (name) => [unitPath(`${name}.service`), unitPath(`${name}.timer`)],
  plan: (job) =>
    Effect.succeed({
      files: {
        [unitPath(`${job.name}.service`)]: Formats.systemdService(job),
        [unitPath(`${job.name}.timer`)]: Formats.systemdTimer(job),
      },
    }),
  start: (name) =>
    Effect.all(
      [systemctl("daemon-reload"), systemctl("enable", `${name}.timer`), systemctl("restart", `${name}.timer`)],
      {
        discard: true,
      },
    ),
  stop: (name) =>
    existsSync(unitPath(`${name}.timer`)) ? systemctl("disable", "--now", `${name}.timer`) : Effect.void,
}

const agentPath = (name: string): string => join(homedir(), "Library", "LaunchAgents", `${name}.plist`)
const domain = (): string => `gui/${userInfo().uid}`

const unload = (name: string): Step =>
  Effect.flatMap(ask("launchctl", ["print", `${domain()}/${name}`]), ({ code }) =>
    code === 0 ? demand("launchctl", ["bootout", `${domain()}/${name}`]) : Effect.void,
  )

const launchd: Scheduler = {
  program: "launchctl",
  paths: (name) => [agentPath(name)],
  plan: (job) => Effect.succeed({ files: { [agentPath(job.name)]: Formats.launchdAgent(job) } }),
  start: (name) => Effect.andThen(unload(name), demand("launchctl", ["bootstrap", domain(), agentPath(name)])),
  stop: unload,
}

/** Replaces this heartbeat's line and keeps every other. A crontab that cannot be read is never written. */
const editCrontab = Effect.fnUntraced(function* (
  name: string,
  line?: string,
): Effect.fn.Return<void, LoopxError, Platform> {
  const listed = yield* ask("crontab", ["-l"])
  if (listed.code !== 0 && !/no crontab|no such file/i.test(listed.stderr.join(" ")))
    return yield* refusal("crontab", ["-l"], listed)
  const others = listed.stdout.filter((each) => !each.endsWith(Formats.cronTag(name)))
  if (line === undefined && others.length === listed.stdout.length) return
  yield* demand(
    "crontab",
    ["-"],
    [...others, ...(line === undefined ? [] : [line])].map((each) => `${each}\n`).join(""),
  )
})

const cron: Scheduler = {
  program: "crontab",
  paths: () => [],
  plan: (job) => {
    const schedule = Formats.cronSchedule(job.minutes)
    return schedule === undefined
      ? new InvalidInput({
          code: "invalid_interval",
          problem: `cron cannot run something every ${job.minutes} minutes.`,
          hint: "Give --every an interval that divides an hour or a day, such as 10m or 2h.",
        })
      : Effect.succeed({ files: {}, crontab: Formats.cronLine(job, schedule) })
  },
  start: editCrontab,
  stop: (name) => editCrontab(name),
}

export const schedulers: Readonly<Record<Name, Scheduler>> = { systemd, launchd, cron }

const onPath: Effect.Effect<ReadonlyArray<Name>> = Effect.map(isOnPath, (isInstalled) =>
  names.filter((name) => isInstalled(schedulers[name].program)),
)

/** A guess that starts no process. */
export const anyOnPath: Effect.Effect<boolean> = Effect.map(onPath, (found) => found.length > 0)

/** Containers and WSL often have systemctl and no user manager behind it. */
export const detect: Step<Name> = Effect.gen(function* () {
  const found = yield* onPath
  if (found.includes("launchd")) return "launchd"
  if (found.includes("systemd") && (yield* ask("systemctl", ["--user", "show-environment"])).code === 0)
    return "systemd"
  if (found.includes("cron")) return "cron"
  return yield* new Fault({
    code: "no_scheduler",
    problem: "This computer has no systemd user manager, launchd or cron.",
    hint: "Leave `loopx run` running instead, or give `loopx heartbeat-prompt` to your agent's own automation.",
  })
})

const onDisk = <A>(path: string, work: Effect.Effect<A, Error, Platform>): Step<A> =>
  Effect.mapError(
    work,
    (cause) =>
      new Fault({
        code: "heartbeat_file_failed",
        problem: `Could not change ${path}: ${reasonOf(cause)}.`,
        hint: "Check the folder's permissions and the disk's free space.",
        cause,
      }),
  )

export const remove = (path: string): Step =>
  onDisk(
    path,
    FileSystem.FileSystem.use((fs) => fs.remove(path, { force: true })),
  )

/** By a rename, because a shell may be reading the old script at this moment. */
const put = (path: string, text: string): Step =>
  onDisk(path, replaceFile(path, text, path.endsWith(".sh") ? 0o600 : 0o644))

/** Writes the files and runs `next`. If anything fails, the files are put back as they were. */
export const withFiles = (files: Files, next: Step): Step =>
  Object.entries(files).reduceRight(
    (inner: Step, [path, text]) =>
      Effect.flatMap(
        FileSystem.FileSystem.use((fs) => Effect.option(fs.readFileString(path))),
        (before) =>
          Effect.onError(Effect.andThen(put(path, text), inner), () =>
            Effect.ignore(Option.isSome(before) ? put(path, before.value) : remove(path)),
          ),
      ),
    next,
  )

export const takeOut = (scheduler: Name, name: string): Step =>
  Effect.andThen(
    schedulers[scheduler].stop(name),
    Effect.forEach(schedulers[scheduler].paths(name), remove, { discard: true }),
  )
