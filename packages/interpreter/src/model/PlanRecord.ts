/** What a goal and its todos remember of the plans that they came from. */
import { Schema } from "effect"
import { flag, list, text } from "./Fields.ts"
import { formats } from "./plan/Reading.ts"

/** A plan that was imported, with what it says for all of its items. */
export const PlanRecord = Schema.Struct({
  /** Its path from the project folder. Left out for a plan that came from no file. */
  file: text,
  format: Schema.Literals(formats),
  /** The owner named the format, so it is not guessed again. */
  format_given: flag,
  tag: text,
  independent: flag,
  title: text,
  /** The sections that hold no work, such as "Out of scope". */
  rules: text,
  success_criteria: list,
  /** The documents next to it. */
  beside: list,
  /** Of the content that was last imported in full. */
  digest: text,
  /** The file changed while an agent could write to it, so its edits wait for the owner's own import. */
  held: flag,
  /** Its todos went to a plan of another name. It is no longer read, but the goal's branch may still have the file. */
  replaced: flag,
})
export type PlanRecord = typeof PlanRecord.Type

/** What the plan last said of a todo. Only what differs from this is brought over, so changes made by hand stay. */
export const PlanItem = Schema.Struct({
  file: text,
  id: text,
  /** Its place in the plan's order. */
  index: Schema.Int,
  /** Digests. */
  wording: Schema.String,
  detail: Schema.String,
  check: text,
  priority: text,
  ticked: flag,
  optional: flag,
  /** It was taken out of the plan. */
  dropped: flag,
  /** The todos that the plan says it waits for. Its other links to the plan's todos only keep their order. */
  needs: list,
  group: text,
})
export type PlanItem = typeof PlanItem.Type

/** A plan that an agent made, as a file or as todos. */
export const Draft = Schema.Struct({
  /** Where the file is kept, in full and from the project folder. */
  path: text,
  file: text,
  todo_ids: list,
})
export type Draft = typeof Draft.Type

type WithPlans = { readonly follow_plan?: boolean | undefined; readonly plans?: ReadonlyArray<PlanRecord> | undefined }

/** Whether a path from the project folder is one that a worktree could have too. */
export const isProjectFile = (file: string | undefined): file is string =>
  file !== undefined && !/^(\/|\.loopx\/|\.$)/.test(file)

/** The plan files that a run follows. */
export const followedFiles = ({ follow_plan, plans = [] }: WithPlans): ReadonlyArray<string> =>
  follow_plan ? plans.map(({ file }) => file).filter(isProjectFile) : []

export const planOf = (goal: WithPlans, todo: { readonly plan_item?: PlanItem | undefined }): PlanRecord | undefined =>
  todo.plan_item && goal.plans?.find(({ file }) => file === todo.plan_item?.file)
