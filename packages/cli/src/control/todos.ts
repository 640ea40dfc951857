/** Todos and evidence, as a person reads them. */
import { Text } from "@loopx/core"
import type { Evidence, Grade, Todo, Todos } from "@loopx/interpreter"
import { assuranceLines, Spelling } from "@loopx/interpreter/internal"
import * as Output from "../shell/Output.ts"
import { dollars, fields, indent, lines, moment, section, spaced } from "./words.ts"

type Shown = Todo & { readonly state?: string }

const grades: Record<Grade, string> = {
  proven: "proven",
  no_regression: "no regression",
  claimed: "claimed",
  owner: "owner's word",
}

const kinds: Record<Todo["task_class"], string | undefined> = {
  advancement_task: undefined,
  continuous_monitor: "monitor",
  user_gate: "gate",
  user_action: "reminder",
  blocker: "blocker",
}

const outcomes = { approve: "approved", reject: "rejected", withdrawn: "withdrawn" }

/** Where a todo stands. "Done" never appears without its grade. */
const standing = (todo: Shown): string => {
  if (todo.decision_outcome) return outcomes[todo.decision_outcome]
  if (todo.status === "done")
    return todo.grade ? `done (${grades[todo.grade]})` : todo.monitor ? "ended" : "done (no grade)"
  if (todo.state === "running" || todo.state === "resume_ready") return spaced(todo.state)
  return todo.status === "open" && todo.review ? "in review" : todo.status
}

export const condition = (resumeWhen: string): string =>
  resumeWhen.startsWith("resume_at:") ? moment(resumeWhen.slice("resume_at:".length)) : resumeWhen

const remarks = (todo: Shown): string => {
  const finished = todo.status === "done" || todo.status === "superseded"
  return [
    kinds[todo.task_class],
    todo.rolled_back && "rolled back",
    todo.archived && "archived",
    todo.superseded_by && `by ${todo.superseded_by}`,
    ...(finished
      ? [todo.successor_todo_ids && `followed by ${todo.successor_todo_ids.join(", ")}`]
      : [
          todo.claimed_by && `@${todo.claimed_by}`,
          todo.blocks_agent && `holds ${todo.blocks_agent}`,
          todo.waits_for && `after ${todo.waits_for.join(", ")}`,
          todo.status === "deferred" && todo.resume_when && `until ${condition(todo.resume_when)}`,
          todo.required_decision_scopes && `needs ${todo.required_decision_scopes.join(", ")}`,
          todo.required_capabilities && `needs ${todo.required_capabilities.join(", ")}`,
          todo.status === "blocked" && todo.reason && Text.oneLine(todo.reason, 40),
        ]),
  ]
    .filter(Boolean)
    .join("; ")
}

const title = (todo: Shown): string => {
  const remark = remarks(todo)
  return `${todo.priority ? `[${todo.priority}] ` : ""}${Text.oneLine(todo.text, 72)}${remark && `  (${remark})`}`
}

export const todoTable = (todos: ReadonlyArray<Shown>): string =>
  Output.table(todos.map((todo) => [todo.todo_id, standing(todo), title(todo)]))

export const todoLine = (todo: Shown): string => todoTable([todo])

/** The command that moves a todo on, where it waits for a person. */
export const nextStep = (todo: Shown): string | undefined => {
  const { todo_id: id, status } = todo
  if (status === "done" || status === "superseded") return undefined
  if (todo.task_class === "user_gate") return `The owner answers with: loopx gate approve ${id} (or reject, defer)`
  if (status === "suggested") return `The owner puts it on the list with: loopx todo promote ${id}`
  if (status === "blocked") return `To try it again: loopx todo reopen ${id}`
  if (todo.proposed_command) return "Its command runs only once the owner allows it: loopx inbox"
  if (status === "deferred") return `To stop waiting: loopx todo reopen ${id}`
  if (todo.task_class === "user_action" || todo.task_class === "blocker")
    return `No agent takes it. When it is dealt with: loopx todo complete ${id}`
  return undefined
}

export const evidenceRow = (evidence: Evidence): ReadonlyArray<string> => {
  const { kind, grade, summary, anchor, refs = [] } = evidence
  const pointers = [...(anchor ? [anchor] : []), ...refs].join(", ")
  return [
    evidence.evidence_id,
    moment(evidence.recorded_at),
    grade ? `done (${grades[grade]})` : spaced(kind),
    Text.oneLine(summary, 80) + (pointers && pointers !== summary ? `  (${Text.oneLine(pointers, 60)})` : ""),
  ]
}

export const describeTodo = (todo: Todos.Dossier): string => {
  const { monitor } = todo
  const next = todo.gates[0] ? nextStep(todo.gates[0]) : nextStep(todo)
  return lines(
    [todo.todo_id, kinds[todo.task_class], standing(todo), todo.archived && "archived"].filter(Boolean).join("  "),
    indent(todo.text),
    "",
    fields([
      ["Found", assuranceLines({ proof: todo.proof, concerns: todo.concerns })],
      ["Priority", todo.priority],
      ["Check", todo.validation_command],
      ["Proposed command", todo.proposed_command],
      ["Command", monitor?.command],
      ["Cadence", monitor && `${Spelling.formatDuration(monitor.cadence_ms)}, next at ${moment(monitor.next_due_at)}`],
      ["Last result", monitor?.last_result],
      [todo.decision_outcome ? "Answer" : "Reason", todo.reason],
      ["Held by", todo.gates.map((gate) => `${gate.todo_id}: ${Text.oneLine(gate.text, 80)}`)],
      ["Resumes", todo.resume_when && condition(todo.resume_when)],
      ["Waits for", todo.waits_for?.join(", ")],
      ["Needs", [...(todo.required_decision_scopes ?? []), ...(todo.required_capabilities ?? [])]],
      ["Scope", todo.decision_scope],
      ["Holds", todo.global_gate && "the whole goal"],
      ["Unblocks", [todo.unblocks_todo_id, todo.blocks_agent].filter(Boolean).join(", ")],
      ["Handoff", todo.handoff_state && spaced(todo.handoff_state)],
      ["Claimed by", todo.claimed_by],
      ["Not for", todo.excluded_agents?.join(", ")],
      ["Follows", todo.predecessor_todo_id],
      ["Followed by", todo.superseded_by ?? todo.successor_todo_ids?.join(", ")],
      ["Attempts", todo.attempts?.toString()],
      ["Progress turns", todo.progress_turns?.toString()],
      ["Last failure", todo.last_failure?.summary],
      ["Findings", todo.last_failure?.findings],
      ["May change", todo.allowed_paths?.join(", ")],
      ["Parked edits", todo.parked_ref],
      ["Answers", todo.answers],
      ["Notes", todo.notes?.map(({ text, by = "owner" }) => `${text}  (${by})`)],
      ["Plan", todo.plan_item?.file],
      ["Context", todo.context],
      ["Added", `${moment(todo.created_at)}${todo.created_by ? ` by ${todo.created_by}` : ""}`],
    ]),
    section("Evidence", todo.evidence.toReversed().map(evidenceRow)),
    section(
      "Turns",
      todo.turns
        .toReversed()
        .map((turn) => [
          turn.turn_id,
          moment(turn.started_at),
          turn.agent_id,
          spaced(turn.outcome ?? "running") + (turn.rolled_back ? ", rolled back" : ""),
          turn.usage ? dollars(turn.usage.cost_usd) : "",
          Text.oneLine(turn.summary ?? "", 80),
        ]),
    ),
    section(
      "History",
      todo.history
        .toReversed()
        .map(({ at, kind, agent_id, summary }) => [
          moment(at),
          spaced(kind),
          agent_id ?? "",
          Text.oneLine(summary, 80),
        ]),
    ),
    next && `\n${next}`,
  )
}
