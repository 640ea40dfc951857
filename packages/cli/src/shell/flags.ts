/** The kinds of flag that commands share: text, lists, values as people spell them, and a flag's positional form. */
import { InvalidInput } from "@loopx/core"
import { Effect, Option } from "effect"
import { Argument, Flag } from "effect/cli"
import { optional, repeated } from "./command.ts"

export const textFlag = (name: string, metavar: string, description: string): Flag.Flag<string | undefined> =>
  optional(Flag.withMetavar(Flag.String(name), metavar), description)

/** `undefined` when it is left out. Given only as "", it is the empty list. */
export const listFlag = (
  name: string,
  metavar: string,
  description: string,
): Flag.Flag<ReadonlyArray<string> | undefined> =>
  repeated(Flag.withMetavar(Flag.String(name), metavar), `${description} (repeatable)`).pipe(
    Flag.map((values) => (values.length === 0 ? undefined : values.filter((value) => value !== ""))),
  )

/** A flag that one of `Spelling`'s readers reads. Its value is an effect, so that a refusal keeps its code and hint. */
export const spelledFlag = <A>(
  name: string,
  metavar: string,
  read: (text: string, name: string) => Effect.Effect<A, InvalidInput>,
  description: string,
): Flag.Flag<Effect.Effect<A | undefined, InvalidInput>> =>
  Flag.map(textFlag(name, metavar, description), (text) =>
    text === undefined ? Effect.undefined : read(text, `--${name}`),
  )

export const badUsage = (problem: string, hint: string): InvalidInput =>
  new InvalidInput({ code: "bad_usage", problem, hint })

export const missing = (name: string, hint: string): InvalidInput =>
  new InvalidInput({ code: "missing_value", problem: `--${name} is missing.`, hint })

export interface FlagOrWord {
  readonly flag: { readonly name: string; readonly value: string | undefined }
  readonly word: string | undefined
}

/** A value that may follow its flag or stand alone. Read it with `given` or `required`. */
export const flagOrWord = (
  name: string,
  metavar: string,
  description: string,
): { readonly flag: Flag.Flag<FlagOrWord["flag"]>; readonly word: Argument.Argument<string | undefined> } => ({
  flag: Flag.map(textFlag(name, metavar, description), (value) => ({ name, value })),
  word: Argument.String(name).pipe(
    Argument.withDescription(`The same as --${name}`),
    Argument.optional,
    Argument.map(Option.getOrUndefined),
  ),
})

export const given = ({ flag, word }: FlagOrWord): Effect.Effect<string | undefined, InvalidInput> =>
  flag.value !== undefined && word !== undefined
    ? new InvalidInput({
        code: "given_twice",
        problem: `--${flag.name} was given both as a flag and as a word of its own.`,
        hint: "Give it once, and put quotes around text that has spaces.",
      })
    : Effect.succeed(flag.value ?? word)

export const required = (input: FlagOrWord, hint: string, otherwise?: string): Effect.Effect<string, InvalidInput> =>
  Effect.flatMap(given(input), (value = otherwise) =>
    value === undefined ? missing(input.flag.name, hint) : Effect.succeed(value),
  )
