/** What one item of a plan does to its todo: adds it, brings edits over, ticks it or drops it. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { permit } from "../../facts/TodoState.ts"
import * as Check from "../../model/Check.ts"
import { present } from "../../model/Fields.ts"
import { digestOf, wordingOf } from "../../model/plan/Matching.ts"
import type { Item, Source } from "../../model/plan/Reading.ts"
import type { PlanItem } from "../../model/PlanRecord.ts"
import { type Todo, isFinished } from "../../model/Todo.ts"
import type { Checks } from "../../store/Rows.ts"
import type { Transaction } from "../../store/Transaction.ts"
import { create, enlist } from "../../writes/NewTodos.ts"
import { fresh, save } from "../../writes/TodoRecords.ts"
import { supersedeIn } from "../../writes/Todos.ts"
import { requireOwner } from "../Authority.ts"
import { closeOnOwnersWord } from "../Completion.ts"

/** One thing that an import changed, or with `kept` one edit that it could not bring over. */
export interface Change {
  readonly kind:
    | "reworded"
    | "detail"
    | "check"
    | "priority"
    | "optional"
    | "ticked"
    | "dropped"
    | "order"
    | "rules"
    | "kept"
  readonly todo_id?: string | undefined
  readonly summary: string
}

const changeTo = (todo: Todo, kind: Change["kind"], summary: string): Change => ({
  kind,
  todo_id: todo.todo_id,
  summary,
})

const ticked = "Ticked in the plan."

/** Its place in the order is filled in when the plan's todos are arranged. */
const recordOf = (
  item: Item,
  file: string | undefined,
  before: Pick<PlanItem, "index" | "needs" | "group">,
): PlanItem => ({
  file,
  id: item.id,
  index: before.index,
  wording: digestOf(`${item.text}\n${item.title}`),
  // A step that was ticked is no new detail.
  detail: digestOf(JSON.stringify([item.context.replace(/\[[xX]\]/g, "[ ]"), item.criteria ?? []])),
  check: item.check,
  priority: item.priority,
  ticked: item.done || undefined,
  optional: item.optional || undefined,
  needs: before.needs,
  group: before.group,
})

const fieldsOf = Effect.fnUntraced(function* (item: Item) {
  return {
    wording: { text: yield* Check.text(item.text, `item at ${item.where}`), title: item.title },
    detail: {
      context: item.context.replaceAll("\0", "") || undefined,
      criteria: present(item.criteria?.slice(0, 50).map((text) => Text.oneLine(text, 500))),
    },
    check: yield* Check.optional(item.check, `check at ${item.where}`),
  }
})

export const add = Effect.fnUntraced(function* (
  tx: Transaction,
  item: Item,
  place: { readonly file: string | undefined; readonly index: number; readonly after: Todo | undefined },
): Checks<Todo> {
  if (item.done) yield* requireOwner(tx.caller, "import an item as done")
  const { wording, detail, check } = yield* fieldsOf(item)
  const waits = place.after && !item.done ? [place.after.todo_id] : undefined
  const todo = yield* create(
    tx,
    fresh(tx, {
      ...wording,
      ...detail,
      status: item.optional && !item.done ? "suggested" : "open",
      priority: item.priority,
      validation_command: check,
      plan_key: wordingOf(item.text),
      plan_item: recordOf(item, place.file, { index: place.index, group: item.group }),
      depends_on: waits,
      waits_for: waits,
    }),
  )
  return item.done ? yield* closeOnOwnersWord(tx, todo, ticked) : todo
})

const hasStarted = (todo: Todo): boolean =>
  todo.baseline !== undefined || Boolean(todo.attempts ?? todo.progress_turns ?? todo.review ?? todo.parked_ref)

const promoted = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Checks<Todo> {
  const rule = yield* permit(tx, todo, (by) => ({ _tag: "Promote", by }))
  return yield* enlist(tx, { ...todo, status: "open" }, "todo_promote", rule)
})

/** For a todo from before plans were remembered, only the journal tells what the plan said from what was set by hand. */
const pastOf = Effect.fnUntraced(function* (tx: Transaction, todo: Todo) {
  const events = todo.plan_item ? [] : yield* tx.history(todo.todo_id, { limit: Infinity })
  const imported = events.at(-1)?.records.todos?.find(({ todo_id }) => todo_id === todo.todo_id) ?? todo
  const isRelinked = events.some(
    ({ kind, summary }) => kind === "todo_update" && /^Changed: .*\bdepends_on\b/.test(summary),
  )
  return { imported, todo: isRelinked ? { ...todo, waits_by_hand: true } : todo }
})

/** Whether the file was saved while the todo's last turn still ran, and is only read now. */
const wasDeliveredSince = ({ modifiedAt = Infinity }: Source, { completed_at = "" }: Todo): boolean =>
  modifiedAt <= Date.parse(completed_at)

/** Brings over what the plan says differently from the last time. */
export const update = Effect.fnUntraced(function* (
  tx: Transaction,
  stored: Todo,
  item: Item,
  source: Source,
  isRunning: boolean,
): Checks<ReadonlyArray<Change>> {
  const { file } = source
  const { imported, todo } = yield* pastOf(tx, stored)
  const now = recordOf(
    item,
    file ?? todo.plan_item?.file,
    todo.plan_item ?? { index: todo.position, group: item.group },
  )
  // A todo from before plans were remembered takes what the plan now states anew, and loses nothing.
  const before = todo.plan_item ?? {
    ...recordOf({ ...item, text: imported.text, context: imported.context ?? "", done: false }, file, now),
    check: item.check && imported.validation_command,
    priority: item.priority && imported.priority,
  }
  const differs = (name: keyof PlanItem) => now[name] !== before[name]
  const said = ["file", "id", "wording", "detail", "check", "priority", "ticked", "optional"] as const
  if (todo.plan_item && !said.some(differs)) return []
  const remembered = { ...todo, plan_key: wordingOf(item.text), plan_item: now }
  const edited = (["wording", "detail", "check"] as const).some(differs)

  const see = (plan_item: PlanItem) =>
    tx.record({ kind: "plan_seen", summary: "The plan's entry changed.", todos: [{ ...todo, plan_item }] })

  if (isRunning) {
    // Left with the old file, it would be added again from the new one.
    if (todo.plan_item && differs("file")) yield* see({ ...before, file: now.file })
    const why = `It is running, so it keeps the words and the check that its turn began with. To change those now: loopx todo update ${todo.todo_id}`
    return edited || differs("ticked") ? [changeTo(todo, "kept", why)] : []
  }
  if (isFinished(todo) || todo.review) {
    // The edit stays unrecorded, so that it is brought over if the todo is opened again.
    if (!todo.plan_item || differs("file") || differs("id") || differs("ticked"))
      yield* see({ ...before, file: now.file, id: now.id, ticked: now.ticked })
    const reworded = differs("wording") && !item.done && wordingOf(item.text) !== todo.plan_key?.split("-")[0]
    const cameLate = differs("detail") && wasDeliveredSince(source, todo)
    const result = reworded
      ? `"${Text.oneLine(item.text, 80)}" will not run`
      : cameLate
        ? "its new detail came too late"
        : "it stays so"
    const why = `It is ${todo.review ? "in review" : todo.status}, so ${result}. To run it again: loopx todo reopen ${todo.todo_id}, and import again.`
    const isLost = reworded || (!item.done && (cameLate || differs("ticked") || differs("check")))
    return isLost ? [changeTo(todo, "kept", why)] : []
  }

  const { wording, detail, check } = yield* fieldsOf(item)
  const becomesOptional = differs("optional") && item.optional === true && todo.status === "open" && !hasStarted(todo)
  const edits: ReadonlyArray<readonly [boolean, Change["kind"], string, Partial<Todo>]> = [
    [differs("wording"), "reworded", `Now: ${Text.oneLine(item.text)}`, wording],
    [differs("detail"), "detail", "Its detail changed.", detail],
    [
      differs("check"),
      "check",
      check ? `Its check is now: ${Text.oneLine(check)}` : "It no longer has a check.",
      { validation_command: check, baseline: undefined },
    ],
    [differs("priority"), "priority", `Its priority is now ${item.priority ?? "none"}.`, { priority: item.priority }],
    [becomesOptional, "optional", "It is now only a suggestion.", { status: "suggested" }],
  ]
  const made = edits.filter(([applies]) => applies)
  const changes = made.map(([, kind, summary]) => changeTo(todo, kind, summary))
  const rule = yield* permit(tx, todo, (by) => ({ _tag: "Edit", by, touchesAuthority: true }))
  const summary = ["From the plan.", ...changes.map((change) => change.summary)].join(" ")
  const fields = made.reduce<Partial<Todo>>((all, edit) => ({ ...all, ...edit[3] }), {})
  let saved = yield* save(tx, { ...remembered, ...fields }, { kind: "todo_update", summary, rule })

  const isTicked = differs("ticked") && item.done
  if (saved.status === "suggested" && (isTicked || (differs("optional") && !item.optional))) {
    saved = yield* promoted(tx, saved)
    if (!isTicked) changes.push(changeTo(todo, "optional", "It is now required."))
  }
  if (!isTicked) return changes
  const outcome = yield* closeOnOwnersWord(tx, saved, ticked).pipe(
    Effect.as(changeTo(todo, "ticked", "Ticked, so done on your word.")),
    Effect.catchTag("Refused", ({ problem }) =>
      Effect.succeed(changeTo(todo, "kept", `Ticked, but not done. ${problem}`)),
    ),
  )
  return [...changes, outcome]
})

/** For a todo whose item was struck out or deleted. */
export const drop = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  source: Source,
  isRunning: boolean,
): Checks<ReadonlyArray<Change>> {
  if (todo.status === "done" && todo.grade !== "owner" && wasDeliveredSince(source, todo)) {
    const why = "It left the plan while its turn ran, and was delivered. To take that back: loopx rollback TURN"
    return [changeTo(todo, "kept", why)]
  }
  if (isFinished(todo) || todo.plan_item === undefined) return []
  if (isRunning || hasStarted(todo)) {
    const why = `It left the plan, but work on it has begun. To drop it: loopx todo supersede ${todo.todo_id}`
    return [changeTo(todo, "kept", why)]
  }
  yield* supersedeIn(tx, { ...todo, plan_item: { ...todo.plan_item, dropped: true } }, "It is no longer in the plan.")
  return [changeTo(todo, "dropped", `Dropped: ${Text.oneLine(todo.text)}`)]
})
