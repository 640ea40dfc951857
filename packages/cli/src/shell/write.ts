/** A command that changes something. With `--dry-run`, its result says that it did not. */
import { Effect, Predicate } from "effect"
import type { Command, Flag } from "effect/cli"
import { type Definition, type LoopxCommand, command } from "./command.ts"

const isPreview = (input: unknown): boolean => Predicate.hasProperty(input, "dryRun") && input.dryRun === true

export const write = <
  const Config extends Command.Command.Config & { readonly dryRun: Flag.Flag<boolean> },
  Result extends object,
>(
  name: string,
  definition: Definition<Config, Result> & Required<Pick<Definition<Config, Result>, "text">>,
): LoopxCommand =>
  command<Config, Result>(name, {
    ...definition,
    run: (input) =>
      Effect.map(definition.run(input), (result) => (isPreview(input) ? { ...result, dry_run: true } : result)),
    text: (result, input) =>
      `${isPreview(input) ? "Dry run: nothing was changed. It would print:\n" : ""}${definition.text(result, input)}`,
  })
