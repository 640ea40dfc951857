/** Reading and importing plans. The parsers are too heavy for the start-up of other commands, so they load on demand. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import type { Plan, Source } from "../model/plan/Reading.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { ImportOptions, Imported } from "./plans/Import.ts"

export { type Format, type Plan, type Source, formats } from "../model/plan/Reading.ts"
export { open } from "../workspace/PlanFiles.ts"
export type { ImportOptions, Imported } from "./plans/Import.ts"
export type { Change } from "./plans/Items.ts"

/** What a plan says, without a goal to put it into. */
export const read = (source: Source, options?: ImportOptions): Effect.Effect<Plan, InvalidInput> =>
  Effect.flatMap(
    Effect.promise(() => import("../model/plan/Plan.ts")),
    ({ parse }) => parse(source, options),
  )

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
