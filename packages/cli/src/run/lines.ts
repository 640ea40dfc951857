/** A run's events, and a turn, in words. */
import { type HostEvent, Text } from "@loopx/core"
import type { FileNote, Goal, Runner, Turn, Usage } from "@loopx/interpreter"
import { assuranceLines, sentenceOf, Spelling, troubleLine } from "@loopx/interpreter/internal"
import { Predicate } from "effect"
import { describeChanges } from "../control/plans.ts"
import { todoTable } from "../control/todos.ts"
import { dollars, grouped, indent, lines, plural, spaced } from "../control/words.ts"

export const seconds = (millis: number): string =>
  Spelling.formatDuration(Math.max(1, Math.round(millis / 1000)) * 1000)

const tokensOf = (usage: Usage): number => usage.input_tokens + usage.output_tokens

export const cachedOf = ({ cache_read_tokens }: Pick<Usage, "cache_read_tokens">): string =>
  cache_read_tokens ? ` (${grouped(cache_read_tokens)} from cache)` : ""

/** `delivered, proven` */
export const outcomeOf = ({ outcome, grade }: Turn): string =>
  spaced([outcome ?? "running", grade].filter(Boolean).join(", "))

export const diffOf = ({ diff }: Turn): string =>
  diff?.files ? `${plural(diff.files, "file")} +${diff.insertions} -${diff.deletions}` : ""

const flagWords: Readonly<Record<string, string>> = {
  no_writeback: "The agent ended without reporting anything.",
  protected_paths: "It changed a protected path.",
  repeated_failure: "It failed just as the attempt before it did.",
}

/** The concerns say what matters about edited tests. Only a turn from before there were concerns lists them all. */
export const warningsOf = ({ flags = [], edited_tests = [], proof, outcome }: Turn): ReadonlyArray<string> =>
  flags.flatMap((flag) => {
    if (flag === "edited_tests" && outcome === "delivered" && proof === undefined)
      return [`It edited existing tests: ${Text.oneLine(edited_tests.join(", "))}`]
    return flagWords[flag] ?? []
  })

export const fileLines = (notes: ReadonlyArray<FileNote> = []): ReadonlyArray<string> =>
  notes.map((note) => Text.oneLine(sentenceOf(note), 4000))

/** No agent has seen why the check is red, so the owner has to. Stack frames would crowd the cause out. */
const redOutputOf = ({ ending, checks = [] }: Turn): ReadonlyArray<string> =>
  (ending === "check_red" ? (checks[0]?.output ?? "") : "")
    .split("\n")
    .filter((line) => !/^\s*$|^\s+at /.test(line))
    .slice(-12)
    .map((line) => `| ${Text.oneLine(line, 200)}`)

export const settledLines = (turn: Turn): string => {
  const { usage, commit } = turn
  const figures = [
    diffOf(turn),
    commit && `commit ${commit.slice(0, 7)}`,
    usage && tokensOf(usage) > 0 && `${grouped(tokensOf(usage))} tokens${cachedOf(usage)}`,
    usage && usage.cost_usd > 0 && dollars(usage.cost_usd),
    usage && seconds(usage.time_ms),
  ]
  return lines(
    `${outcomeOf(turn)}: ${Text.oneLine(turn.summary ?? "", 400)}`,
    ...redOutputOf(turn),
    ...warningsOf(turn),
    ...assuranceLines(turn),
    ...fileLines(turn.file_notes),
    figures.filter(Boolean).join(", "),
  )
}

export const limitsOf = ({ limits }: Goal, turnTimeoutMs = limits.turn_timeout_ms): string =>
  `Limits: ${dollars(limits.max_cost_usd)} and ${grouped(limits.max_tokens)} tokens` +
  `${limits.max_time_ms === undefined ? "" : ` and ${Spelling.formatDuration(limits.max_time_ms)} of work`} in any ${plural(limits.window_hours, "hour")}, ` +
  `${Spelling.formatDuration(turnTimeoutMs)} a turn, ${Spelling.formatDuration(limits.check_timeout_ms)} a check.`

/** A tool call by its name and its most telling argument. */
const callOf = (tool: string, args: unknown): string => {
  const values = Predicate.isObject(args)
    ? [args.command, args.cmd, args.path, args.file_path, ...Object.values(args)]
    : [args]
  return `${tool} ${values.find(Predicate.isString) ?? ""}`
}

/** What the agent is doing, for the events that say. */
export const activityOf = (event: HostEvent): string | undefined => {
  const text =
    event.type === "call"
      ? callOf(event.tool, event.args)
      : event.type === "log" && event.level === undefined
        ? event.text
        : event.type === "text" && event.text.trim() !== ""
          ? `"${event.text.trim()}"`
          : ""
  return Text.oneLine(Text.redact(text.slice(0, 2000)), 160) || undefined
}

const purposes: Readonly<Record<Turn["kind"], string>> = {
  deliver: "",
  plan: "",
  observe: "Look at: ",
  merge: "Merge: ",
}

/** The lasting lines for an event. Those about a turn are indented under its heading. */
export const linesOf = (event: Runner.Event): string | undefined => {
  switch (event.type) {
    case "turn_started": {
      const { turn, attempt } = event
      const notes = [
        turn.todo_id,
        attempt > 1 && `attempt ${attempt}`,
        turn.model && `with ${Text.oneLine(turn.model)}`,
        turn.action === "scoped_user_gate_fallback" && "while a question waits",
      ]
        .filter(Boolean)
        .join(", ")
      return `${turn.turn_id}  ${purposes[turn.kind]}${turn.title}${notes && `  (${notes})`}`
    }
    case "phase":
      if (event.phase === "final_review") return "  The reviewer holds all of the work against the objective."
      return event.phase === "reviewing" ? "  The checks pass. The reviewer reads the change." : undefined
    case "host":
      if (event.event.type === "log" && event.event.level === "warning")
        return `  warning: ${Text.oneLine(Text.redact(event.event.text), 400)}`
      return event.event.type === "intervention"
        ? `  guard (${event.event.kind}): ${Text.oneLine(Text.redact(event.event.finding), 300)}`
        : undefined
    case "turn_settled":
      return indent(settledLines(event.turn))
    case "backing_off":
      return `Trying again in ${seconds(event.millis)}.`
    case "falling_back":
      return `${Text.oneLine(troubleLine(event.trouble), 400)}\n${event.to} takes over meanwhile.`
    case "polled":
      return event.poll.changed
        ? `${event.poll.todo.todo_id}  ${Text.oneLine(event.poll.todo.text, 60)}: ${event.poll.summary}`
        : undefined
    case "files":
      return lines(...fileLines(event.notes))
    case "plan":
      return lines(
        `From ${Text.oneLine(event.file)}:`,
        event.added.length > 0 && indent(todoTable(event.added.slice(0, 30))),
        event.added.length > 30 && `  … and ${event.added.length - 30} more`,
        describeChanges(event.changes),
      )
    case "accepted":
      return `The acceptance command ${event.check.exit_code === 0 ? "passes" : "fails"}: ${Text.oneLine(event.check.command)}`
    case "waiting":
      return lines(
        `Waiting, at no cost. ${event.verdict.reason}`,
        event.verdict.next_command !== "loopx run" && nextOf(event.verdict),
      )
    default:
      return undefined
  }
}

const nextOf = ({ interaction_contract, next_command }: Runner.Summary["verdict"]): string | undefined => {
  const { question } = interaction_contract.user_channel
  return (
    lines(
      question && `  ${question.todo_id}  ${question.text}`,
      (next_command ?? question) && `  $ ${next_command ?? "loopx inbox"}`,
    ) || undefined
  )
}

export const totalsOf = ({ outcomes, usage }: Pick<Runner.Summary, "outcomes" | "usage">): string => {
  const counts = Object.entries(outcomes)
  const total = counts.reduce((sum, [, count]) => sum + count, 0)
  if (total === 0) return "No turn ran."
  return `${plural(total, "turn")}: ${counts.map(([outcome, count]) => `${count} ${spaced(outcome)}`).join(", ")}. Used ${dollars(usage.cost_usd)}, ${grouped(tokensOf(usage))} tokens${cachedOf(usage)} and ${seconds(usage.time_ms)}.`
}

export const closingOf = ({ stopped, verdict }: Runner.Summary): string =>
  stopped === "goal_closed"
    ? "The goal is closed."
    : stopped === "max_turns"
      ? "Stopped at --max-turns."
      : stopped === "stopped"
        ? "Stopped by `loopx stop`. Nothing is lost: run again to carry on."
        : lines(`Stopped. ${verdict.reason}`, nextOf(verdict))
