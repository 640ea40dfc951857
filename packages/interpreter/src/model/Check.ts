/** The shapes and sizes that the control plane takes. Each check gives back the clean value, or refuses by name. */
import { Effect } from "effect"
import { InvalidInput, Text } from "@loopx/core"

type Checked<A> = Effect.Effect<A, InvalidInput>

export const limits = { text: 20_000, context: 100_000, listItems: 200 }

export const invalid = (code: string, problem: string, hint: string): InvalidInput =>
  new InvalidInput({ code, problem, hint })

export const quoted = (value: string): string => `"${Text.oneLine(value, 80)}"`

/** Text that is not empty, trimmed. */
export const text = (value: string, name: string, limit = limits.text): Checked<string> => {
  const trimmed = value.trim()
  if (trimmed === "") return invalid("empty_text", `The ${name} is empty.`, "Say it in a few words.")
  if (trimmed.includes("\0")) return invalid("not_text", `The ${name} holds a NUL character.`, "Give plain text.")
  if (trimmed.length <= limit) return Effect.succeed(trimmed)
  const problem = `The ${name} has ${trimmed.length} characters, and the limit is ${limit}.`
  return invalid("text_too_long", problem, "Put the detail in a file and name the file.")
}

/** As `text`, for a value that may be left out or blank. */
export const optional = (value: string | undefined, name: string, limit = limits.text): Checked<string | undefined> =>
  value === undefined || value.trim() === "" ? Effect.undefined : text(value, name, limit)

const token =
  (code: string, name: string, pattern: RegExp, hint: string) =>
  (value: string): Checked<string> =>
    pattern.test(value) ? Effect.succeed(value) : invalid(code, `${quoted(value)} is not a valid ${name}.`, hint)

export const goalId: (value: string) => Checked<string> = token(
  "invalid_goal_id",
  "goal id",
  /^(?!.*\.\.)(?!.*(?:\.lock|\.)$)[A-Za-z0-9][\w.-]{0,79}$/,
  "Use up to 80 letters, digits, dots, dashes and underscores. It becomes part of a branch name.",
)

export const agentId: (value: string) => Checked<string> = token(
  "invalid_agent_id",
  "agent id",
  /^[a-z][a-z0-9_.:@-]{0,79}$/,
  "Start with a lower-case letter, then use up to 79 more of those, digits and _ . : @ -",
)

export const name: (value: string) => Checked<string> = token(
  "invalid_name",
  "name",
  /^[a-z][a-z0-9_-]{0,63}$/,
  "Start with a lower-case letter, then use up to 63 more of those, digits, dashes and underscores.",
)

/** A list without repeats, or nothing when it is empty. */
export const list = (
  values: ReadonlyArray<string> | undefined,
  each: (value: string) => Checked<string>,
): Checked<ReadonlyArray<string> | undefined> => {
  if (!values?.length) return Effect.undefined
  if (values.length <= limits.listItems) return Effect.map(Effect.forEach(values, each), (all) => [...new Set(all)])
  return invalid("list_too_long", `A list has ${values.length} items.`, `Give at most ${limits.listItems}.`)
}

export const between = (value: number, name: string, least: number, most: number): Checked<number> =>
  value >= least && value <= most
    ? Effect.succeed(value)
    : invalid("out_of_range", `${name} cannot be ${value}.`, `Give a number from ${least} to ${most}.`)

/** Checks a value only if it was given. */
export const given = <A, B, E>(
  value: A | undefined,
  check: (value: A) => Effect.Effect<B, E>,
): Effect.Effect<B | undefined, E> => (value === undefined ? Effect.undefined : check(value))
