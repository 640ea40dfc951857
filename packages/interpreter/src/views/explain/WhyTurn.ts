/** Why a turn began, and why it came to what it did. */
import { Text } from "@loopx/core"
import { concernLine, proofMeanings } from "../../model/Assurance.ts"
import { type CheckResult, passed } from "../../model/CheckResult.ts"
import type { Todo } from "../../model/Todo.ts"
import type { Turn } from "../../model/Turn.ts"
import { compact, dollars, gradeMeanings, named, plural, span } from "../../model/Words.ts"
import { sentences } from "./Explanation.ts"

const flagMeanings: Readonly<Record<string, string>> = {
  no_writeback: "The agent ended without reporting anything.",
  protected_paths: "It changed protected paths, which were restored.",
  repeated_failure: "It failed just as the attempt before it did.",
}

const checkInWords = (check: CheckResult): string =>
  `The check \`${Text.oneLine(check.command, 80)}\` ` +
  (passed(check) ? "passed." : `failed: ${Text.oneLine(Text.tail(check.output, 200), 200) || "it printed nothing."}`)

export const turnSummary = ({ turn_id, outcome, summary = "" }: Turn): string =>
  outcome
    ? `${turn_id} was settled as ${outcome}. ${Text.oneLine(summary, 300)}`.trim()
    : `${turn_id} is not settled yet.`

export const turnFacts = (turn: Turn, todo: Todo | undefined): ReadonlyArray<string> => {
  const { usage, diff, grade } = turn
  return sentences([
    `Agent ${turn.agent_id} began it at ${turn.started_at}, to ${turn.kind}${todo ? ` ${named(todo)}` : ""}.`,
    turn.ending && `The agent's part ended as ${turn.ending.replaceAll("_", " ")}.`,
    turn.claim && "The agent claimed completion.",
    turn.blocker && `The agent reported a blocker: ${Text.oneLine(turn.blocker, 200)}`,
    ...(turn.interventions ?? [])
      .slice(-3)
      .map(({ kind, finding }) => `The guard's ${kind}: ${Text.oneLine(finding, 200)}`),
    ...(turn.checks ?? []).map(checkInWords),
    diff && `It changed ${plural(diff.files, "file")}, +${diff.insertions} -${diff.deletions}.`,
    ...(turn.flags ?? []).map((flag) => flagMeanings[flag]),
    ...(turn.concerns ?? []).map((each) => `It has the concern ${concernLine(each)}`),
    turn.proof && `Its proof is ${turn.proof}: ${proofMeanings[turn.proof]}.`,
    turn.review &&
      `The reviewer's verdict is ${turn.review.verdict}. ${Text.oneLine(turn.review.findings.join(" "), 400)}`.trim(),
    grade && `Its grade is ${grade}: ${gradeMeanings[grade]}.`,
    turn.commit && `Its commit is ${turn.commit.slice(0, 12)}.`,
    turn.rolled_back && "It has been rolled back.",
    usage &&
      `It used ${dollars(usage.cost_usd)}, ${compact(usage.input_tokens + usage.output_tokens)} tokens and ` +
        `${span(usage.time_ms)}, and spent ${turn.spent ? "a slot" : "no slot"}.`,
    todo && turn.outcome && `${todo.todo_id} is now ${todo.status}.`,
  ])
}
