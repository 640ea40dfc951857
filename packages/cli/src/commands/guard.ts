import { createReadStream, existsSync } from "node:fs"
import { InvalidInput } from "@loopx/core"
import { readSettings, type Settings } from "@loopx/guard"
import { scan } from "@loopx/guard/transcripts"
import { Spelling } from "@loopx/interpreter/internal"
import { Clock, Effect, Result } from "effect"
import { Argument, Flag } from "effect/cli"
import { find, type Source } from "../scan/files.ts"
import { histories } from "../scan/histories.ts"
import { report, type Scanned, shortPath } from "../scan/report.ts"
import { command, group, optional, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { guardVariables, variablesStarting } from "../shell/environment.ts"

/** Remarks on files that were only found in a folder stop after this many. */
const shownRemarks = 5

async function* bytesOf(lines: Iterable<string>): AsyncIterable<Uint8Array> {
  for (const line of lines) yield Buffer.from(`${line}\n`)
}

const scanSource = ({ file, lines }: Source, settings: Settings) => {
  if (lines) return scan(bytesOf(lines()), file, settings)
  if (file === "-") return scan(process.stdin, "Standard input", settings)
  return existsSync(file)
    ? scan(createReadStream(file, { highWaterMark: 256 * 1024 }), file, settings)
    : Effect.fail(
        new InvalidInput({ code: "no_such_file", problem: `${file} does not exist.`, hint: "Check the path." }),
      )
}

const toJson = ({ file, format, calls, interventions, loops, tokens, cwd, notes, resultsMissing }: Scanned) => ({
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
  results_missing: resultsMissing ?? false,
})

/** One line on a terminal that the next overwrites. */
const progress = (text: string) =>
  Effect.sync(() => {
    if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${text}`)
  })

const scanCommand = command("scan", {
  description:
    "Find the loops in agent transcripts, and what they cost. With no path it reads your own history of pi, Claude Code, Codex, OpenCode, Gemini CLI, Copilot CLI and Cline. Nothing leaves this machine.",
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
    const configured = readSettings(yield* guardVariables)
    // Switching the live guard off is no reason to find nothing.
    const settings = { ...configured.settings, offByEnv: false, policy: policy ?? configured.settings.policy }
    const { ofHosts, inEditors } = histories(yield* variablesStarting(""))
    const { sources, notes } = yield* find(paths, [...ofHosts, ...inEditors], oldest)
    for (const note of [...configured.warnings, ...notes]) yield* Output.note(note)
    if (sources.length === 0) {
      const places = ofHosts.map(({ folder }) => `\n  ${shortPath(folder)}`).join("")
      const none = `No sessions${since ? ` of the last ${since}` : ""} are in:${places}\n  the storage of Cline, Roo Code and Kilo Code in your editors`
      const message = `${none}\nTo scan other transcripts, run \`loopx guard scan PATH\`.`
      return yield* json ? Output.note(message) : Output.print(message, String)
    }

    const scans: Array<Scanned> = []
    const remarks: Array<string> = []
    let incidental = 0
    for (const [index, source] of sources.entries()) {
      const { file, named } = source
      const remark = (text: string) => (named || all || ++incidental <= shownRemarks) && remarks.push(text)
      if (!json) yield* progress(`Scanning ${index + 1} of ${sources.length}`)
      const outcome = yield* Effect.result(scanSource(source, settings))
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
