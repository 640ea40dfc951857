import { createReadStream, existsSync } from "node:fs"
import { InvalidInput } from "@loopx/core"
import { readSettings, type Settings } from "@loopx/guard"
import { scan } from "@loopx/guard/transcripts"
import { Spelling } from "@loopx/interpreter/internal"
import { Clock, Effect, Result } from "effect"
import { Argument, Flag } from "effect/cli"
import { find, historyFolders } from "../scan/files.ts"
import { report, type Scanned, shortPath } from "../scan/report.ts"
import { command, group, optional, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"

/** Remarks on files that were only found in a folder stop after this many. */
const shownRemarks = 5

const scanFile = (file: string, settings: Settings) =>
  file === "-"
    ? scan(process.stdin, "Standard input", settings)
    : existsSync(file)
      ? scan(createReadStream(file, { highWaterMark: 256 * 1024 }), file, settings)
      : Effect.fail(
          new InvalidInput({ code: "no_such_file", problem: `${file} does not exist.`, hint: "Check the path." }),
        )

const toJson = ({ file, format, calls, interventions, loops, tokens, cwd, notes }: Scanned) => ({
  file,
  format,
  calls,
  interventions,
  loops: loops.map((loop) => ({
    line: loop.line,
    last_line: loop.lastLine,
    call: loop.call,
    at: loop.at === undefined ? null : new Date(loop.at).toJSON(),
    what: loop.what,
    replies: loop.replies,
    tokens: loop.tokens,
    cached_tokens: loop.cachedTokens,
  })),
  tokens,
  cwd: cwd ?? null,
  notes,
})

/** One line on a terminal that the next overwrites. */
const progress = (text: string) =>
  Effect.sync(() => {
    if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${text}`)
  })

const scanCommand = command("scan", {
  description:
    "Find the loops in agent transcripts, and what they cost. With no path it reads your own pi, Claude Code and Codex history. Nothing leaves this machine.",
  examples: ["loopx guard scan", "loopx guard scan --since 7d", "loopx guard scan --policy strict --format json runs/"],
  flags: {
    paths: Argument.String("path").pipe(
      Argument.withDescription("Transcripts or folders of them; - is standard input"),
      Argument.atLeast(0),
    ),
    policy: optional(Flag.Literals("policy", ["progress", "strict"]), "The guard's policy (default: progress)"),
    since: optional(Flag.String("since"), "In folders, only files written within this time, such as 7d"),
    all: toggle("all", "List every loop and every remark, not only the first few"),
  },
  run: Effect.fnUntraced(function* ({ paths, policy, since, all }) {
    const json = (yield* Output.Format) === "json"
    const oldest =
      since === undefined ? 0 : (yield* Clock.currentTimeMillis) - (yield* Spelling.duration(since, "--since"))
    const configured = readSettings(process.env)
    // Switching the live guard off is no reason to find nothing.
    const settings = { ...configured.settings, offByEnv: false, policy: policy ?? configured.settings.policy }
    const history = historyFolders(process.env)
    const { sources, notes } = yield* find(paths, history, oldest)
    for (const note of [...configured.warnings, ...notes]) yield* Output.note(note)
    if (sources.length === 0) {
      const places = history.map((folder) => `\n  ${shortPath(folder)}`).join("")
      const none = `No pi, Claude Code or Codex sessions${since ? ` of the last ${since}` : ""} are in:${places}`
      const message = `${none}\nTo scan other transcripts, run \`loopx guard scan PATH\`.`
      return yield* json ? Output.note(message) : Output.print(message, String)
    }

    const scans: Array<Scanned> = []
    const remarks: Array<string> = []
    let incidental = 0
    for (const [index, { file, named }] of sources.entries()) {
      const remark = (text: string) => (named || all || ++incidental <= shownRemarks) && remarks.push(text)
      if (!json) yield* progress(`Scanning ${index + 1} of ${sources.length}`)
      const outcome = yield* Effect.result(scanFile(file, settings))
      if (Result.isSuccess(outcome)) {
        const scanned = { file, ...outcome.success }
        scans.push({ ...scanned, interventions: [] })
        if (json) yield* Output.print(toJson(scanned), String)
        else if (scanned.notes.length > 0) remark(`${shortPath(file)}: ${scanned.notes.join(" ")}`)
        continue
      }
      const { code, problem, hint, message } = outcome.failure
      const error = { code, message: problem, hint }
      if (json) yield* Output.print({ file, format: null, calls: 0, interventions: [], error }, String)
      remark(named ? `loopx: ${message}` : problem)
      if (named) yield* Output.exitWith(2)
    }
    if (scans.length === 0 && paths.length > 0) yield* Output.exitWith(2)

    if (!json) yield* progress("")
    if (incidental > shownRemarks) remarks.push(`--all shows the remarks on ${incidental - shownRemarks} more files.`)
    for (const remark of remarks) yield* Output.note(remark)
    if (!json && scans.length > 0) yield* Output.print(report(scans, all), String)
  }),
})

export default group("guard", "See what the loop guard finds.", [scanCommand])
