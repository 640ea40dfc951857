/** Asking the owner, and the owner's answers. */
import { Effect } from "effect"
import { type Machine, Text } from "@loopx/core"
import { protectedIn } from "../facts/Changes.ts"
import { resolve } from "../facts/Condition.ts"
import { isFor } from "../facts/Handoffs.ts"
import { isAsking, sceneOf, weigh } from "../facts/Holds.ts"
import { find, openGates } from "../facts/Lookup.ts"
import { type Types, machine } from "../machines/GateMachine.ts"
import { cannotCarryOut } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import * as Check from "../model/Check.ts"
import { union } from "../model/Fields.ts"
import * as Scope from "../model/Scope.ts"
import { type Todo, isFinished, isReminder } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { Link } from "../store/Index.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import * as Answers from "../writes/Answers.ts"
import { type Details, fieldsOf } from "../writes/NewTodos.ts"
import { ask, offering } from "../writes/Questions.ts"
import { finish, reopened, save } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"
import { inspect, rehearse } from "./Transactions.ts"
import * as Plans from "./Plans.ts"

/** A question, and what it holds until it is answered. */
export interface NewGate extends Pick<
  Details,
  "context" | "priority" | "decisionScope" | "unblocksTodoId" | "blocksAgent" | "globalGate"
> {
  /** The question. */
  readonly text: string
  /** Protected paths that an approval lets the held todo change. Those that the question names are added. */
  readonly allowPaths?: ReadonlyArray<string> | undefined
}

/** Words that name a gate without asking anything. */
const placeholder =
  /^\W*(?:(?:owner|user|operator|human)?[\s_-]*(?:gate|approval|decision|question)?|tbd|todo|n\/a)\W*$/iu

/** What a question holds where it names neither a todo, an agent nor the goal. */
const defaultReach = (fields: Partial<Todo>, { agentId }: Caller, turn: Turn | undefined): Partial<Todo> => {
  if (fields.unblocks_todo_id ?? fields.global_gate ?? fields.blocks_agent) return {}
  if (turn?.todo_id)
    return { unblocks_todo_id: turn.todo_id, action_kind: fields.decision_scope ? undefined : "question" }
  return fields.decision_scope ? {} : { blocks_agent: agentId }
}

/** An agent's question holds its turn's todo, or else the agent itself, unless it says what it holds. */
export const open = (caller: Caller, gate: NewGate): Request<Todo> =>
  transact(caller, function* (tx, turn) {
    if (!/[\p{L}\p{N}]/u.test(gate.text) || (/^[ -~]*$/.test(gate.text) && placeholder.test(gate.text))) {
      return yield* Check.invalid(
        "no_question",
        "A gate needs a concrete question.",
        'Say what is to be decided, such as --text "May I deploy to staging?"',
      )
    }
    const fields = yield* fieldsOf(tx, { ...gate, text: Text.redact(gate.text) })
    const target = yield* Check.given(fields.unblocks_todo_id, (id) => find(tx, id))
    if (target && (isFinished(target) || target.task_class === "user_gate")) {
      return yield* Check.invalid(
        "nothing_to_hold",
        `${target.todo_id} is not unfinished work, so a gate cannot hold it.`,
        "Name another todo, or leave the link out.",
      )
    }

    const question = { text: gate.text, ...fields, ...defaultReach(fields, caller, turn), created_by: caller.agentId }
    const held = yield* tx.todo(question.unblocks_todo_id)
    const paths = yield* Check.list(gate.allowPaths, (path) => Check.text(path, "path", 1000))
    if (paths && !held)
      return yield* Check.invalid(
        "todo_needed",
        "A path can be allowed only for one todo.",
        "Name it with --unblocks-todo-id.",
      )
    const implied =
      held && caller.agentId !== undefined ? union(held.wanted_paths, protectedIn(tx.goal, held, question.text)) : []
    return yield* ask(tx, offering(question, union(paths, implied)))
  })

const stateOf = (gate: Todo): Types["state"] => {
  if (isFinished(gate)) return gate.decision_outcome === "approve" ? "consumed" : "rejected"
  return gate.status === "deferred" ? "deferred" : "ask"
}

const permit = Effect.fnUntraced(function* (
  tx: Transaction,
  todoId: string,
  input: (gate: Todo) => Types["input"],
): Checks<{ gate: Todo; rule: Machine.Interpretation<Types> }> {
  const gate = yield* find(tx, todoId)
  if (gate.task_class !== "user_gate") {
    return yield* Check.invalid(
      "not_a_gate",
      `${gate.todo_id} is not a gate.`,
      "Run `loopx inbox` to see the open questions and their ids.",
    )
  }

  return {
    gate,
    rule: (yield* about({ todo: gate }, enforce(machine, stateOf(gate), input(gate), gate.todo_id))).interpretation,
  }
})

/** What an answer did. */
export interface Decided {
  readonly gate: Todo
  /** The todos that the answer changed or added. */
  readonly changed: ReadonlyArray<Todo>
}

const decide = (
  caller: Caller,
  todoId: string,
  verb: "Approve" | "Reject",
  words: { readonly answer?: string | undefined; readonly instead?: string | undefined },
): Request<Decided> =>
  transact(caller, function* (tx) {
    const note = yield* Check.optional(words.answer, "answer")
    const instead = yield* Check.optional(words.instead, "todo to do instead")
    const byOwner = caller.agentId === undefined
    const { gate, rule } = yield* permit(tx, todoId, (gate) =>
      verb === "Approve"
        ? { _tag: "Approve", byOwner }
        : { _tag: "Reject", byOwner, compensated: instead !== undefined, inPassing: gate.action_kind === "question" },
    )
    if (rule.decision === "compensate" && instead === undefined) return yield* cannotCarryOut(rule, rule.decision)
    const approved = rule.decision === "consume"
    const drops = rule.decision === "supersede" || rule.decision === "compensate"
    const decision_outcome = approved ? "approve" : "reject"
    const decided: Todo = { ...reopened(gate), status: "done", decision_outcome, completed_at: tx.at, reason: note }
    const closed = yield* finish(tx, decided, {
      kind: `gate_${decision_outcome}`,
      summary: note ?? rule.observation,
      rule,
    })
    return {
      gate: closed,
      changed: yield* Answers.apply(tx, closed, {
        approved,
        drops,
        note,
        instead: rule.decision === "compensate" ? instead : undefined,
      }),
    }
  })

/** Uses up the scopes that the gate covers, and no others. `answer` reaches the agent's next prompt. */
export const approve = (
  caller: Caller,
  todoId: string,
  options: { readonly answer?: string | undefined } = {},
): Request<Decided> =>
  Effect.gen(function* () {
    const approval = decide(caller, todoId, "Approve", options)
    const { draft } = yield* inspect(caller, (view) => find(view, todoId))
    const added =
      draft?.path === undefined
        ? []
        : yield* Effect.andThen(rehearse(approval), Plans.adoptDraft(caller, draft.path, draft.file))
    const { gate, changed } = yield* approval
    return { gate, changed: [...added, ...changed] }
  })

/**
 * Grants nothing. The todo that the gate names is dropped, or replaced by `instead`. After a question that its agent
 * asked in passing, it carries on with the answer.
 */
export const reject = (
  caller: Caller,
  todoId: string,
  options: { readonly answer?: string | undefined; readonly instead?: string | undefined } = {},
): Request<Decided> => decide(caller, todoId, "Reject", options)

/** A gate cannot wait for work that it holds itself. */
const refuseDeadlock = Effect.fnUntraced(function* (tx: Transaction, gate: Todo, condition: string): Checks<void> {
  const awaitedId = /^(?:todo_done|monitor_changed):(.+)$/.exec(condition)?.[1]
  const awaited = yield* tx.todo(awaitedId)
  if (!awaited || isFinished(awaited) || isReminder(awaited) || awaited.task_class === "user_gate") return
  const scene = yield* sceneOf(tx, "")
  for (const { agent_id } of scene.agents.filter((agent) => isFor(awaited, agent.agent_id))) {
    if ((yield* weigh({ ...scene, agentId: agent_id }, gate, awaited)).interpretation.decision === "allow") return
  }
  return yield* Check.invalid(
    "dependency_cycle",
    `${gate.todo_id} cannot wait for ${awaited.todo_id}, because it holds that todo.`,
    "Defer it until a time, or narrow the gate with `loopx todo update`.",
  )
})

/** The gate keeps holding its work, and asks again when the condition is met. */
export const defer = (caller: Caller, todoId: string, resumeWhen: string): Request<Decided> =>
  transact(caller, function* (tx) {
    const { gate, rule } = yield* permit(tx, todoId, () => ({ _tag: "Defer", byOwner: caller.agentId === undefined }))
    const condition = yield* resolve(tx, resumeWhen, gate.unblocks_todo_id ?? gate.todo_id)
    yield* refuseDeadlock(tx, gate, condition.resume_when ?? "")
    const deferred = yield* save(
      tx,
      { ...gate, ...condition, status: "deferred" },
      { kind: "gate_defer", summary: `Until ${condition.resume_when}`, rule },
    )
    return { gate: deferred, changed: [] }
  })

/** An open gate, with what waits for it. */
export interface Question {
  readonly goal_id: string
  readonly gate: Todo
  /** False while the gate is deferred. */
  readonly asking: boolean
  /** Some of the todos that it holds by name or by scope. */
  readonly holds: ReadonlyArray<Pick<Todo, "todo_id" | "text">>
}

/** The todos that a gate holds by name or by scope, out of the first `limit` that need a scope of its kind. */
export const heldBy = Effect.fnUntraced(function* (view: View, gate: Todo, limit = 200): Steps<ReadonlyArray<Todo>> {
  const { decision_scope: scope, unblocks_todo_id: link } = gate
  const named = yield* view.todo(link)
  const covered = (scope === undefined ? [] : yield* view.linked(Link.needsScope(scope), { limit })).filter(
    (todo) => todo.todo_id !== link && todo.required_decision_scopes?.some((need) => Scope.covers(scope ?? "", need)),
  )
  return [...(named ? [named] : []), ...covered]
})

export const questionsIn = Effect.fnUntraced(function* (view: View, limit = Infinity): Steps<ReadonlyArray<Question>> {
  const questions: Array<Question> = []
  for (const gate of yield* limit === Infinity ? openGates(view) : view.lane("gate", { limit })) {
    const holds = (yield* heldBy(view, gate)).slice(0, 10).map(({ todo_id, text }) => ({ todo_id, text }))
    questions.push({ goal_id: view.goal.goal_id, gate, asking: isAsking(view, gate), holds })
  }
  return questions
})

/** The goal's undecided gates. */
export const list = (caller: Caller): Request<ReadonlyArray<Question>> => inspect(caller, (view) => questionsIn(view))
