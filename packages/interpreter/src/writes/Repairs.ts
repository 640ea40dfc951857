/** What loopx puts right before a turn begins: unasked questions, todos that can never run, a finished goal left open. */
import { Effect } from "effect"
import type { Decision } from "../facts/Decision.ts"
import type { Hold } from "../facts/Holds.ts"
import { openGates } from "../facts/Lookup.ts"
import { machine as gateMachine } from "../machines/GateMachine.ts"
import { carryOut } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import type { Todo } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Checks } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { reconcile } from "./Closing.ts"
import { enlist } from "./NewTodos.ts"
import * as Questions from "./Questions.ts"
import { resumeAll } from "./Resumption.ts"
import { fresh, reopened, save } from "./TodoRecords.ts"

const mend = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  { kind, need, rule }: Extract<Hold, { need: string }>,
): Checks<unknown> {
  switch (kind) {
    case "scope": {
      // One question at a time for each scope, however many todos need it.
      if ((yield* openGates(tx)).some((gate) => gate.decision_scope === need)) return
      const mended = yield* enforce(gateMachine, "repair", { _tag: "Mend" }, todo.todo_id)
      return yield* Questions.aboutScope(tx, todo, need, mended.interpretation)
    }
    case "capability":
      if ((yield* openGates(tx)).some((gate) => gate.capability === need)) return
      return yield* Questions.aboutCapability(tx, todo, need, rule)
    case "bridge": {
      if ((yield* tx.linked(Link.provides(need))).length > 0) return
      const bridge = fresh(tx, {
        text: `Set up the capability "${need}"`,
        priority: "P0",
        action_kind: "repair",
        context: `${todo.todo_id} cannot run without it.`,
        provides_capability: need,
        validation_command: tx.goal.bridges?.[need],
      })
      return yield* enlist(tx, bridge, "todo_add", rule)
    }
    case "denied": {
      const reason = `It needs ${need}. ${rule.observation}`
      return yield* save(
        tx,
        { ...reopened(todo), status: "blocked", reason, denied: need },
        { kind: "todo_block", summary: reason, rule },
      )
    }
  }
})

/** Gives whether anything changed, in which case the decision is out of date. */
export const repair = Effect.fnUntraced(function* (
  tx: Transaction,
  { facts, frontier, transition }: Decision,
): Checks<boolean> {
  if (facts.paused || facts.closed) return false
  const before = tx.seq
  if (tx.count("work") === 0) yield* reconcile(tx)
  yield* resumeAll(tx, frontier.resumable)
  for (const { todo, hold } of frontier.held) if ("need" in hold) yield* mend(tx, todo, hold)
  const { interpretation: rule } = transition
  yield* carryOut(rule, { AskOwner: Questions.aboutPuttingOff(tx, rule), Plan: Effect.void })
  return tx.seq > before
})
