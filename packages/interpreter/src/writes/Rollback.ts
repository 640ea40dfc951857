/** What a rollback does to the records. The turn's own evidence and spend stay. */
import { Effect } from "effect"
import type { Situation } from "../facts/Rollback.ts"
import { machine } from "../machines/EvidenceMachine.ts"
import { enforce } from "../machines/Rules.ts"
import type { Evidence } from "../model/Evidence.ts"
import { type Citation, union } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Checks } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { Rollback } from "../workspace/Workspace.ts"
import { evidenceOf } from "./Evidence.ts"
import { enlist } from "./NewTodos.ts"
import { heirOf, save } from "./TodoRecords.ts"
import { supersedeIn } from "./Todos.ts"

const told = (todo: Todo, news: string): ReadonlyArray<string> => [...(todo.answers ?? []), news]

const openSuccessor = Effect.fnUntraced(function* (tx: Transaction, todo: Todo, reason: string): Checks<Todo> {
  const { interpretation: rule } = yield* enforce(machine, "rollback", { _tag: "Succeed" }, todo.todo_id)
  const answers = told(todo, `An earlier delivery of this was rolled back. ${reason}`)
  const heir = yield* enlist(tx, heirOf(tx, todo, { text: todo.text, answers }), "todo_add", rule)
  const ids = [heir.todo_id]
  yield* save(
    tx,
    { ...todo, rolled_back: true, successor_todo_ids: union(todo.successor_todo_ids, ids) },
    { kind: "todo_update", summary: `Rolled back. ${heir.todo_id} takes it up.` },
  )
  for (const dependent of yield* tx.linked(Link.dependsOn(todo.todo_id))) {
    const waiting = {
      ...dependent,
      depends_on: union(dependent.depends_on, ids),
      waits_for: union(dependent.waits_for, ids),
    }
    yield* save(tx, waiting, { kind: "todo_update", summary: `Waits for ${heir.todo_id}.` })
  }
  return heir
})

/** Gets the reason into the work's next prompt. Gives the new todo, where one is needed for that. */
const followUp = Effect.fnUntraced(function* (
  tx: Transaction,
  { turn, action, todo, wanted }: Situation,
  reason: string,
): Checks<Todo | undefined> {
  if (wanted === undefined)
    return todo?.status === "done" && !todo.rolled_back ? yield* openSuccessor(tx, todo, reason) : undefined
  if (action === "withdraw") {
    const answers = told(wanted, `The change in \`git show ${turn.commit}\` was withdrawn before its merge. ${reason}`)
    const dropped = { ...wanted, review: undefined }
    return (yield* supersedeIn(tx, dropped, `Withdrawn. ${reason}`, { text: wanted.text, answers })).replacement
  }
  const answers = told(wanted, `An earlier turn at this, ${turn.turn_id}, was rolled back. ${reason}`)
  const summary = `${turn.turn_id} was rolled back. The next attempt is told why.`
  return yield* Effect.as(save(tx, { ...wanted, answers }, { kind: "todo_update", summary }), undefined)
})

export const record = Effect.fnUntraced(function* (
  tx: Transaction,
  situation: Situation,
  rule: Citation,
  reason: string,
  { paths, commit }: Rollback,
): Checks<{ readonly evidence: Evidence; readonly successor: Todo | undefined }> {
  const { turn_id, todo_id } = situation.turn
  const evidence = evidenceOf(tx, {
    kind: "rollback",
    summary: reason,
    todo_id,
    turn_id,
    refs: union([], paths.slice(0, 50)),
    anchor: commit && `commit:${commit}`,
  })
  yield* tx.record({
    kind: "rollback",
    summary: reason,
    subject: todo_id ?? turn_id,
    rule,
    evidence: [evidence],
    turns: situation.together.map((turn) => ({ ...turn, rolled_back: true })),
  })
  return { evidence, successor: yield* followUp(tx, situation, reason) }
})
