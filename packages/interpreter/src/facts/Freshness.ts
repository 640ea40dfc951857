/** The steps through the projection table that every view takes. */
import { Effect, Schema } from "effect"
import type { Fault, Machine, Refused } from "@loopx/core"
import { type Facts, type Types, machine } from "../machines/ProjectionMachine.ts"
import { enforce } from "../machines/Rules.ts"

/** Whether a copy of a goal can be relied on. */
export const Freshness = Schema.Struct({
  /** A `gap` is not to be relied on until it is mended. */
  state: Schema.Literals(["view", "gap"]),
  /** The rule of the projection table that decided. */
  rule: Schema.String,
  reason: Schema.String,
})
export type Freshness = typeof Freshness.Type

export const check = Effect.fnUntraced(function* (
  facts: Facts,
  from: Types["state"] = "source",
): Effect.fn.Return<Machine.Transition<Types>, Fault | Refused> {
  const { state } = yield* enforce(machine, from, { _tag: "Build" }, "The view")
  return yield* enforce(machine, state, { _tag: "Check", ...facts }, "The view")
})

export const freshnessOf = ({ state, interpretation }: Machine.Transition<Types>): Freshness => ({
  state: state === "view" ? "view" : "gap",
  rule: interpretation.rule,
  reason: interpretation.observation,
})
