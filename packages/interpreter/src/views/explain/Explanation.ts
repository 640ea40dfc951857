import { Schema } from "effect"
import { Citation } from "../../model/Fields.ts"

/** The rules behind a verdict, a todo or a turn, in plain words. */
export const Explanation = Schema.Struct({
  goal_id: Schema.String,
  about: Schema.Literals(["decision", "todo", "turn"]),
  /** The agent, the todo or the turn. */
  id: Schema.String,
  summary: Schema.String,
  /** The rules that fired. `loopx machines show` has their tables. */
  rules: Schema.Array(Citation),
  /** What the rules saw, a sentence each. */
  facts: Schema.Array(Schema.String),
  /** Null when there is nothing to do but wait. */
  next_command: Schema.NullOr(Schema.String),
})
export type Explanation = typeof Explanation.Type

/** Leaves out the sentences whose condition did not hold. */
export const sentences = (all: ReadonlyArray<string | false | undefined>): ReadonlyArray<string> =>
  all.flatMap((sentence) => (sentence ? [sentence] : []))

export const distinct = (rules: ReadonlyArray<Citation>): ReadonlyArray<Citation> => [
  ...new Map(
    rules.map(({ machine, rule, observation }) => [
      `${machine}/${rule}/${observation}`,
      { machine, rule, observation },
    ]),
  ).values(),
]
