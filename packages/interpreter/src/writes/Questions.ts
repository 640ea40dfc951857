/** The questions that loopx itself puts to the owner. Each says what approving and rejecting it will do. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { openGates } from "../facts/Lookup.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import { type Citation, union } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Query, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { fresh, save, withdraw } from "./TodoRecords.ts"

export const ask = (tx: Transaction, fields: Partial<Todo> & Pick<Todo, "text">, rule?: Citation): Query<Todo> =>
  save(tx, fresh(tx, { ...fields, task_class: "user_gate" }), {
    kind: "gate_open",
    summary: Text.oneLine(fields.text, 300),
    rule,
  })

const titled = (todo: Todo): string => `"${Text.oneLine(todo.text, 100)}"`

/** A question about one todo, whose approval also lets that todo change these protected paths. It says so. */
export const offering = <A extends Partial<Todo> & Pick<Todo, "text">>(
  gate: A,
  paths: ReadonlyArray<string> = [],
): A => {
  const more = paths.filter((path) => !gate.wanted_paths?.includes(path))
  if (more.length === 0) return gate
  const text = `${gate.text} Approving lets this one todo change what is protected: ${more.join(", ")}.`
  return { ...gate, text, wanted_paths: union(gate.wanted_paths, more) }
}

/** An agent may make a change first and ask after it, in the same turn. */
export const offerPaths = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo): Steps<void> {
  for (const gate of todo.wanted_paths ? yield* openGates(tx) : []) {
    const isItsQuestion =
      gate.unblocks_todo_id === todo.todo_id && gate.created_by === turn.agent_id && gate.created_at >= turn.started_at
    const offered = isItsQuestion ? offering(gate, todo.wanted_paths) : gate
    if (offered !== gate) yield* save(tx, offered, { kind: "todo_update", summary: Text.oneLine(offered.text, 300) })
  }
})

export const aboutBlocker = (tx: Transaction, todo: Todo): Query<Todo> =>
  ask(
    tx,
    offering(
      {
        text: `${titled(todo)} is blocked. ${todo.reason?.replace(/(?<=[\p{L}\p{N}`)])$/u, ".") ?? ""} Approve to try again, with advice if you have any. Reject to drop it.${todo.wanted_paths ? ` \`loopx todo reopen ${todo.todo_id}\` tries again and allows nothing.` : ""}`,
        context:
          [
            todo.last_failure?.output,
            ...(todo.last_failure?.findings ?? []),
            todo.parked_ref && `Its edits are kept under ${todo.parked_ref}.`,
          ]
            .filter(Boolean)
            .join("\n\n") || undefined,
        topic: "blocked",
        unblocks_todo_id: todo.todo_id,
      },
      todo.wanted_paths,
    ),
  )

export const aboutCommand = (tx: Transaction, todo: Todo): Query<Todo> =>
  ask(tx, {
    text: `May loopx run this command, which agent ${todo.created_by} wrote for ${titled(todo)}?\n${todo.proposed_command}`,
    topic: "command",
    unblocks_todo_id: todo.todo_id,
  })

export const aboutScope = (tx: Transaction, todo: Todo, scope: string, rule: Citation): Query<Todo> =>
  ask(
    tx,
    {
      text: `${titled(todo)} needs your permission for ${scope}. Approve to let it run. Reject to drop it.`,
      decision_scope: scope,
      unblocks_todo_id: todo.todo_id,
    },
    rule,
  )

export const aboutCapability = (tx: Transaction, todo: Todo, capability: string, rule: Citation): Query<Todo> =>
  ask(
    tx,
    {
      text: `${titled(todo)} needs the capability "${capability}". Approve once it is available. Reject if it will not be.`,
      topic: "capability",
      capability,
      unblocks_todo_id: todo.todo_id,
    },
    rule,
  )

export const aboutReview = (tx: Transaction, todo: Todo, commit: string, rule: Citation): Query<Todo> =>
  ask(
    tx,
    {
      text: `${titled(todo)} is validated and waits for review (\`git show ${commit.slice(0, 12)}\`). ${rule.observation} Approve to merge it. Reject to drop it.`,
      topic: "review",
      unblocks_todo_id: todo.todo_id,
    },
    rule,
  )

/** Without an agent, the question holds the whole goal. */
export const aboutPlan = (
  tx: Transaction,
  problem: string,
  agentId: string | undefined,
  context?: string,
): Query<Todo> =>
  ask(tx, {
    text: `${problem} What should come next? Approve to plan again, with advice if you have any. Reject to pause the goal.`,
    context,
    topic: "replan",
    blocks_agent: agentId,
    global_gate: agentId === undefined || undefined,
  })

/** The question takes the place of the focus wait, so that the owner hears of it and can give advice. */
export const aboutPuttingOff = Effect.fnUntraced(function* (tx: Transaction, rule: Citation): Steps<void> {
  const text = `${rule.observation} Approve to carry on, with advice if you have any. Reject to pause the goal.`
  const gate = yield* ask(tx, { text, topic: "replan", global_gate: true }, rule)
  const goal = { ...tx.goal, put_off_streak: undefined }
  yield* tx.record({ kind: "goal_update", summary: `${gate.todo_id} asks whether to carry on.`, goal })
})

export const reportRedCheck = Effect.fnUntraced(function* (
  tx: Transaction,
  { command, output }: CheckResult,
  probableCause?: string,
): Steps<void> {
  if (tx.goal.red_check) return
  const gate = yield* ask(tx, {
    text:
      `The goal's check \`${Text.oneLine(command, 100)}\` fails before any work was done. ` +
      (probableCause === undefined ? "" : `${probableCause} After such a change, run again. `) +
      "Approve to have the agent fix that first. Reject to make it the acceptance command, which has to pass only at the end.",
    context: output,
    topic: "red_check",
    global_gate: true,
  })
  const goal = { ...tx.goal, red_check: { gate_id: gate.todo_id, output } }
  yield* tx.record({ kind: "goal_health", summary: "The goal's check is failing.", goal })
})

export const clearRedCheck = Effect.fnUntraced(function* (tx: Transaction, reason: string): Steps<void> {
  if (!tx.goal.red_check) return
  yield* withdraw(tx, (gate) => gate.topic === "red_check", reason)
  yield* tx.record({ kind: "goal_health", summary: reason, goal: { ...tx.goal, red_check: undefined } })
})
