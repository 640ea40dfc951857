/** Reading and importing plans. The parsers are too heavy for the start-up of other commands, so they load on demand. */
import { Effect } from "effect"
import type { InvalidInput, LoopxError } from "@loopx/core"
import type { Goal } from "../model/Goal.ts"
import { digestOfSource } from "../model/plan/Matching.ts"
import { type Format, type Plan, type Source, isRecords } from "../model/plan/Reading.ts"
import { isProjectFile, planOf } from "../model/PlanRecord.ts"
import type { Todo } from "../model/Todo.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { open } from "../workspace/PlanFiles.ts"
import type { Rewrite } from "../workspace/Workspace.ts"
import * as Goals from "./Goals.ts"
import type { ImportOptions, Imported } from "./plans/Import.ts"
import type { Change } from "./plans/Items.ts"

export type { Format, Source } from "../model/plan/Reading.ts"
export { open } from "../workspace/PlanFiles.ts"
export type { ImportOptions, Imported } from "./plans/Import.ts"
export type { Change } from "./plans/Items.ts"

/** What a plan says, without a goal to put it into. */
export const read = (source: Source, options?: ImportOptions): Effect.Effect<Plan, InvalidInput> =>
  Effect.flatMap(
    Effect.promise(() => import("../model/plan/Plan.ts")),
    ({ parse }) => parse(source, options),
  )

/** What a plan says of the goal as a whole. */
export interface Outline {
  readonly format: Format
  readonly title: string | undefined
  /** The plan's own validation commands, as one. */
  readonly check: string | undefined
}

/** Reads a plan before there is a goal, for that goal's objective and check. */
export const outline = (source: Source, options?: ImportOptions): Effect.Effect<Outline, InvalidInput> =>
  Effect.map(read(source, options), ({ format, title, check }) => ({ format, title, check }))

/** Makes a todo of each item of a plan. Importing it again brings over ticks, rewordings, deletions and order. */
export const importFrom = (caller: Caller, source: Source, options?: ImportOptions): Request<Imported> =>
  Effect.flatMap(
    Effect.promise(() => import("./plans/Import.ts")),
    (plans) => plans.importFrom(caller, source, options),
  )

/**
 * Makes a todo of each item of a plan, and brings edits over to the todos that it has. `name` is for messages. With
 * `file`, the plan's path from the project folder, reworded items are found and deleted ones are dropped.
 */
export const importPlan = (
  caller: Caller,
  bytes: Uint8Array,
  { name, file, ...options }: ImportOptions & { readonly name: string; readonly file?: string | undefined },
): Request<Imported> => importFrom(caller, { name, file, files: [{ name, bytes }] }, options)

const following = Effect.promise(() => import("./plans/Follow.ts"))

/** As `importFrom`, but it takes no edits from a file that changed while an agent could write to it. */
export const importUnlessAgents = (caller: Caller, source: Source, options?: ImportOptions): Request<Imported> =>
  Effect.flatMap(following, (plans) => plans.importIfOwners(caller, source, options))

/** What a run took from a plan's file between turns, or why it took nothing. */
export interface PickedUp {
  readonly file: string
  readonly added: ReadonlyArray<Todo>
  readonly changes: ReadonlyArray<Change>
}

/** Brings over the owner's edits to the goal's plans. A plan that cannot be read just now changes nothing. */
export const pickUp = Effect.fnUntraced(function* (
  goal: Goal,
  root: string,
): Effect.fn.Return<ReadonlyArray<PickedUp>, LoopxError, Store> {
  const picked: Array<PickedUp> = []
  // Each machine has a version of its own, and they would undo each other's.
  for (const { file, digest, replaced } of goal.remote === undefined ? (goal.plans ?? []) : []) {
    if (file === undefined || replaced) continue
    const imported = Effect.gen(function* () {
      const source = yield* open(file, root, root)
      if (digestOfSource(source) === digest) return { added: [], changes: [] }
      return yield* (yield* following).importIfOwners({ goalId: goal.goal_id }, source, {}, true)
    })
    const { added, changes = [] } = yield* Effect.catchTag(imported, ["InvalidInput", "Refused"], ({ problem }) =>
      Effect.succeed({
        added: [],
        changes: [{ kind: "kept" as const, summary: `${problem} The todos stay as they are.` }],
      }),
    )
    if (added.length > 0 || changes.length > 0) picked.push({ file, added, changes })
  }
  return picked
})

/** The tick that goes into a todo's commit, where the goal follows its plan. */
export const tickOf = (goal: Goal, todo: Todo): Request<Rewrite | undefined> => {
  const record = goal.follow_plan ? planOf(goal, todo) : undefined
  const path = record?.file
  return record && isProjectFile(path) && !isRecords(record.format)
    ? Effect.flatMap(following, (plans) => plans.tickOf({ goalId: goal.goal_id }, record, path, todo))
    : Effect.undefined
}

/** Imports an agent's plan file as it is now, with its commands, for an owner who is about to approve it. */
export const adoptDraft = Effect.fnUntraced(function* (
  caller: Caller,
  path: string,
  file = "",
): Effect.fn.Return<ReadonlyArray<Todo>, LoopxError, Store> {
  const source = yield* open(path, path.slice(0, -file.length))
  const { added, offered_check } = yield* importFrom(caller, { ...source, name: file, beside: undefined })
  yield* Goals.configure(caller, { planFile: file, validationCommand: offered_check })
  return added
})
