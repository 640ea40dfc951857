/** How a command is defined. `commands/machines.ts` is a short example. */
import type { LoopxError } from "@loopx/core"
import { Effect, Option, type Scope } from "effect"
import { Command, Flag } from "effect/cli"
import * as Output from "./Output.ts"
import type { Platform } from "./platform.ts"

export type LoopxCommand = Command.Command<string, never, {}, LoopxError, Platform>

/** A whole command line, alone or with what it does. */
export type Example = string | { readonly command: string; readonly description: string }

interface Help {
  /** Its first sentence is what lists of commands show. */
  readonly description: string
  readonly examples: readonly [Example, ...ReadonlyArray<Example>]
  readonly alias?: string
}

export interface Definition<Config extends Command.Command.Config, Result> extends Help {
  /** Flags and positional arguments, from `effect/cli`. */
  readonly flags: Config
  /** Gives the result, which `--format json` prints as it is. Provide any further layers here. */
  readonly run: (
    input: Command.Command.Config.Infer<Config>,
  ) => Effect.Effect<Result, LoopxError, Platform | Scope.Scope>
  /** The result for a person. Left out when `run` prints as it goes, through `Output`, and has no last result. */
  readonly text?: (result: Result, input: Command.Command.Config.Infer<Config>) => string
}

const withHelp = (self: LoopxCommand, { description, examples, alias }: Help): LoopxCommand =>
  (alias === undefined ? self : Command.withAlias(self, alias)).pipe(
    Command.withDescription(description),
    Command.withShortDescription(description.split(/(?<=\.)\s/, 1).join("")),
    Command.withExamples(examples.map((example) => (typeof example === "string" ? { command: example } : example))),
  )

export const command = <const Config extends Command.Command.Config, Result>(
  name: string,
  definition: Definition<Config, Result>,
): LoopxCommand => {
  const { flags, run, text } = definition
  const handle = (input: Command.Command.Config.Infer<Config>): Effect.Effect<void, LoopxError, Platform> =>
    Effect.flatMap(Effect.scoped(run(input)), (result) =>
      text === undefined ? Effect.void : Output.print(result, () => text(result, input)),
    )
  return withHelp(Command.make(name, flags, handle), definition)
}

/** A command that only holds others. Its help shows the first example of each. */
export const group = (
  name: string,
  description: string,
  subcommands: readonly [LoopxCommand, ...ReadonlyArray<LoopxCommand>],
): LoopxCommand =>
  Command.make(name).pipe(
    Command.withSubcommands(subcommands),
    Command.withDescription(description),
    Command.withExamples(subcommands.flatMap(({ examples }) => examples.slice(0, 1))),
  )

/** A flag without a value: false unless given. */
export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))

/** A flag that may be left out, and is then `undefined`. */
export const optional = <A>(flag: Flag.Flag<A>, description: string): Flag.Flag<A | undefined> =>
  flag.pipe(Flag.withDescription(description), Flag.optional, Flag.map(Option.getOrUndefined))

/** A flag that may be given any number of times. */
export const repeated = <A>(flag: Flag.Flag<A>, description: string): Flag.Flag<ReadonlyArray<A>> =>
  flag.pipe(Flag.withDescription(description), Flag.atLeast(0))
