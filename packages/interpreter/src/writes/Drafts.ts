/** An agent's plan: putting it to the owner, and what their answer does. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Findings } from "../facts/Findings.ts"
import { addedIn } from "../facts/Lookup.ts"
import { present } from "../model/Fields.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { plural } from "../model/Words.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { ask } from "./Questions.ts"
import { save, withdraw } from "./TodoRecords.ts"
import { supersedeIn } from "./Todos.ts"

/** Holds the whole goal, with one question for the plan and all its commands. */
export const submit = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, file: Findings["draft"]): Steps<void> {
  if (!tx.goal.plan_approval && tx.goal.draft_plan === undefined) return
  const added = yield* addedIn(tx, turn)
  if (file === undefined && added.length === 0) return
  const todo_ids = added.map(({ todo_id }) => todo_id)
  const items = file?.items ?? added.map(({ text }) => Text.oneLine(text))
  const commands = [...new Set([...(file?.commands ?? []), ...added.flatMap((todo) => todo.proposed_command ?? [])])]
  const isAboutCommand = (gate: Todo) => gate.topic === "command" && todo_ids.includes(gate.unblocks_todo_id ?? "")
  yield* withdraw(tx, isAboutCommand, "The question about the plan covers its commands.")
  yield* ask(tx, {
    text: [
      file
        ? `Read ${file.file}, the agent's plan of ${plural(items.length, "item")}, and edit it as you like.`
        : `The agent planned ${plural(items.length, "todo")}. \`loopx todo list\` shows them, and you may edit them.`,
      `Approve to run it as it then stands${commands.length > 0 ? `, with its ${plural(commands.length, "command")}` : ""}.`,
      "Reject with an answer to have it written again, or without one to pause the goal.",
    ].join(" "),
    context: [
      ...items.map((item, index) => `${index + 1}. ${item}`),
      ...(commands.length > 0 ? ["", "Commands:", ...commands] : []),
    ].join("\n"),
    topic: "plan",
    global_gate: true,
    draft: { path: file?.path, file: file?.file, todo_ids: present(todo_ids) },
  })
})

/** For the todos that the agent added. A plan's file is imported before its approval is recorded. */
export const answer = Effect.fnUntraced(function* (
  tx: Transaction,
  gate: Todo,
  approved: boolean,
): Checks<ReadonlyArray<Todo>> {
  const changed: Array<Todo> = []
  for (const id of gate.draft?.todo_ids ?? []) {
    const todo = yield* tx.todo(id)
    if (todo === undefined || isFinished(todo)) continue
    if (!approved) changed.push((yield* supersedeIn(tx, todo, "The owner rejected the plan.")).todo)
    else if (todo.proposed_command !== undefined) {
      const validation_command = todo.validation_command ?? todo.proposed_command
      const allowed = { ...todo, validation_command, proposed_command: undefined }
      changed.push(
        yield* save(tx, allowed, { kind: "todo_update", summary: "Its command was approved with the plan." }),
      )
    }
  }
  if (approved) {
    // The owner has made the list their own, so finishing it closes the goal.
    const goal = { ...tx.goal, draft_plan: undefined, planned_by: "owner" as const }
    yield* tx.record({ kind: "goal_update", summary: "The plan is approved.", goal })
  }
  return changed
})
