/** A plan into todos, for the first time or again. It loads the parsers, so import it only when a plan is at hand. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import * as Leases from "../../facts/Leases.ts"
import { find } from "../../facts/Lookup.ts"
import { inRunningOrder } from "../../facts/Upcoming.ts"
import { present } from "../../model/Fields.ts"
import { digestOfSource, match } from "../../model/plan/Matching.ts"
import { parse, requireOpenWork } from "../../model/plan/Plan.ts"
import { type Format, type Item, type Plan, type Source, clip, isRecords } from "../../model/plan/Reading.ts"
import type { PlanRecord } from "../../model/PlanRecord.ts"
import { type Todo, isFinished } from "../../model/Todo.ts"
import { Link } from "../../store/Index.ts"
import type { Steps } from "../../store/Rows.ts"
import type { Store } from "../../store/Store.ts"
import type { Caller, Transaction } from "../../store/Transaction.ts"
import type { View } from "../../store/View.ts"
import { transact } from "../Authority.ts"
import { inspect } from "../Transactions.ts"
import * as Items from "./Items.ts"
import { arrange } from "./Sequence.ts"

/** How to read a plan. What is left out is as it was when the same file was last imported. */
export interface ImportOptions {
  /** Items do not wait for the one before. Dependencies that the plan states still hold. */
  readonly independent?: boolean | undefined
  /** Overrides the guess. */
  readonly format?: Format | undefined
  /** Which of Task Master's lists to read. */
  readonly tag?: string | undefined
}

/** What an import did. */
export interface Imported {
  readonly added: ReadonlyArray<Todo>
  /** Items that an earlier import brought in. */
  readonly known: number
  readonly notes: ReadonlyArray<string>
  readonly format?: Format | undefined
  /** What was taken as one todo, in words. */
  readonly unit?: string | undefined
  /** What happened to the todos of an earlier import. */
  readonly changes?: ReadonlyArray<Items.Change> | undefined
  /** The plan's own validation commands as one, if the goal has no check yet. */
  readonly offered_check?: string | undefined
}

/** The todos that an item could be. A replacement stands for the todo that it replaced. */
export const plannedIn = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<Todo>> {
  return (yield* view.linked(Link.planned))
    .filter(
      ({ plan_item, superseded_by, rolled_back }) =>
        !plan_item?.dropped && !(plan_item && (superseded_by || rolled_back)),
    )
    .toSorted(
      (a, b) => (a.plan_item?.index ?? a.position) - (b.plan_item?.index ?? b.position) || a.position - b.position,
    )
})

const fromFile = (planned: ReadonlyArray<Todo>, file: string | undefined): ReadonlyArray<Todo> =>
  file === undefined ? [] : planned.filter((todo) => todo.plan_item?.file === file)

/** The plan that this one was before it was renamed: its file is gone, and most of either's items are the other's. */
const formerOf = (
  plan: Plan,
  { file, isGone }: Source,
  plans: ReadonlyArray<PlanRecord>,
  planned: ReadonlyArray<Todo>,
): PlanRecord | undefined =>
  fromFile(planned, file).length > 0
    ? undefined
    : plans.findLast((other) => {
        const todos = other.file !== undefined && isGone?.(other.file) ? fromFile(planned, other.file) : []
        const shared = match(plan.items, todos, new Set(), false).size
        return shared > plan.items.length / 2 || shared > Math.max(1, todos.length / 2)
      })

/** Another file's todos count only if they make up most of this plan, as when the file was copied. */
const todosOf = (plan: Plan, file: string | undefined, planned: ReadonlyArray<Todo>) => {
  const own = new Set(fromFile(planned, file))
  const namesItems = isRecords(plan.format)
  const anywhere = own.size === 0 ? match(plan.items, planned, own, namesItems) : undefined
  if (anywhere && (file === undefined || anywhere.size > plan.items.length / 2)) return { own, found: anywhere }
  const near = planned.filter((todo) => own.has(todo) || todo.plan_item?.file === undefined)
  return { own, found: match(plan.items, near, own, namesItems) }
}

/** As the file was read before. For todos from before formats were told apart, that is by every box. */
export const reread = Effect.fnUntraced(function* (
  source: Source,
  record: PlanRecord | undefined,
  options: ImportOptions = {},
  unremembered: ReadonlyArray<Todo> = [],
) {
  const given = options.format ?? (record?.format_given ? record.format : undefined)
  const reading = parse(source, { format: given, tag: options.tag ?? record?.tag, before: record?.format })
  if (given !== undefined || unremembered.length === 0) return { plan: yield* reading, given }
  const [guessed, boxes] = yield* Effect.all([
    Effect.result(reading),
    Effect.result(parse(source, { format: "boxes" })),
  ])
  const known = (plan: typeof boxes) =>
    plan._tag === "Success" ? match(plan.success.items, unremembered, new Set(), false).size : 0
  const isBoxes = known(boxes) > known(guessed)
  return { plan: yield* Effect.fromResult(isBoxes ? boxes : guessed), given: isBoxes ? ("boxes" as const) : undefined }
})

const remember = Effect.fnUntraced(function* (
  tx: Transaction,
  record: PlanRecord,
  replaced: ReadonlyArray<string>,
): Steps<ReadonlyArray<Items.Change>> {
  const plans = (tx.goal.plans ?? []).map((other): PlanRecord =>
    replaced.some((file) => file === other.file) ? { file: other.file, format: other.format, replaced: true } : other,
  )
  const before = plans.find(({ file }) => file === record.file)
  const differs = (name: keyof PlanRecord) => JSON.stringify(before?.[name]) !== JSON.stringify(record[name])
  const names = ["format", "format_given", "tag", "independent", "title", "beside", "digest", "held"] as const
  const hasNewRules = differs("rules") || differs("success_criteria")
  if (!hasNewRules && !names.some(differs)) return []
  const goal = { ...tx.goal, draft_plan: undefined, plans: [...plans.filter((plan) => plan !== before), record] }
  yield* tx.record({ kind: "plan_import", summary: `Read ${record.file ?? "a plan"}.`, goal })
  return before && hasNewRules ? [{ kind: "rules", summary: "The plan's general sections changed." }] : []
})

/** An agent's import only adds: ticks, checks and what is dropped are the owner's to say. */
export const importFrom = Effect.fnUntraced(function* (
  caller: Caller,
  source: Source,
  options: ImportOptions = {},
): Effect.fn.Return<Imported, LoopxError, Store> {
  const { file } = source
  const earlier = yield* inspect(caller, function* (view) {
    const record = view.goal.plans?.find((plan) => file !== undefined && plan.file === file && !plan.replaced)
    return { record, unremembered: record ? [] : (yield* plannedIn(view)).filter(({ plan_item }) => !plan_item) }
  })
  const { record } = earlier
  const { plan, given } = yield* reread(source, record, options, earlier.unremembered)
  const tag = options.tag ?? record?.tag

  return yield* transact(caller, function* (tx) {
    const isOwner = caller.agentId === undefined
    const planned = yield* plannedIn(tx)
    const former = formerOf(plan, source, tx.goal.plans ?? [], planned)
    const { own, found } = todosOf(plan, former?.file ?? file, planned)
    if (found.size === 0 && own.size === 0) yield* requireOpenWork(plan, source.name)
    const running = new Set((yield* Leases.survey(tx)).live.map(({ todo_id }) => todo_id))
    const waiting = [...found.values()].filter((todo) => !isFinished(todo) && !todo.plan_item?.group)
    const last = former ?? record
    const wasIndependent = last ? last.independent : waiting.length > 1 && !waiting.some((todo) => todo.depends_on)
    const independent = options.independent ?? wasIndependent
    const chained = plan.ordered && !independent

    const changes: Array<Items.Change> = []
    const kept = new Set(found.values())
    const update = (item: Item, { todo_id }: Todo) =>
      Effect.flatMap(find(tx, todo_id), (todo) => Items.update(tx, todo, item, source, running.has(todo_id)))
    const drop = ({ todo_id }: Todo) =>
      Effect.flatMap(find(tx, todo_id), (todo) => Items.drop(tx, todo, source, running.has(todo_id)))
    if (isOwner) {
      for (const [item, todo] of found) changes.push(...(yield* update(item, todo)))
      for (const todo of own) if (!kept.has(todo)) changes.push(...(yield* drop(todo)))
    }

    const added = new Set<string>()
    const todos: Array<Todo> = []
    let after: Todo | undefined
    for (const [index, item] of plan.items.entries()) {
      const known = found.get(item)
      const todo = yield* known ? find(tx, known.todo_id) : Items.add(tx, item, { file, index, after })
      if (!known) added.add(todo.todo_id)
      if (chained && !isFinished(todo) && !item.optional) after = todo
      todos.push(todo)
    }
    if (isOwner || found.size === 0) {
      const stale = Boolean(independent) !== Boolean(wasIndependent) || changes.some(({ kind }) => kind === "optional")
      changes.push(...(yield* arrange(tx, plan, { todos, added, running, chained, stale })))
    }
    const replaced = (tx.goal.plans ?? []).flatMap(({ file: other }) => {
      const theirs = isOwner && file !== undefined && other !== file ? fromFile(planned, other) : []
      const isTaken = theirs.length > 0 && (other === former?.file || theirs.every((todo) => kept.has(todo)))
      return isTaken && other !== undefined ? [other] : []
    })
    if (isOwner) {
      const isPending = changes.some(({ kind, todo_id }) => kind === "kept" && running.has(todo_id))
      const current: PlanRecord = {
        file,
        format: plan.format,
        format_given: given !== undefined || undefined,
        tag,
        independent: independent || undefined,
        title: plan.title && clip(plan.title, 200),
        rules: plan.rules?.replaceAll("\0", ""),
        success_criteria: present(plan.successCriteria),
        beside: present(source.beside),
        digest: isPending ? undefined : digestOfSource(source),
      }
      changes.push(...(yield* remember(tx, current, replaced)))
    }
    const fresh = yield* Effect.forEach(added, (id) => find(tx, id))
    return {
      added: plan.ordered ? fresh : inRunningOrder(fresh),
      known: found.size,
      notes: [...plan.notes, ...replaced.map((other) => `It takes the place of ${other}, which is no longer read.`)],
      format: plan.format,
      unit: plan.unit,
      changes,
      offered_check: tx.goal.validation_command === undefined ? plan.check : undefined,
    }
  })
})
