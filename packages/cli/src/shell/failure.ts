/** Whatever went wrong, as the one error that the user sees. */
import { Fault, InvalidInput, type LoopxError, Refused, Text } from "@loopx/core"
import { Cause, Effect } from "effect"
import { CliError } from "effect/cli"
import { variable } from "./environment.ts"
import * as Output from "./Output.ts"

const statuses = { Fault: 1, InvalidInput: 2, Refused: 3 }

const usageError = ({ commandPath, errors }: CliError.ShowHelp): InvalidInput => {
  const path = commandPath.join(" ")
  const help = `Run \`${path} --help\` for usage.`
  const error = errors.find(({ _tag }) => _tag === "UnknownSubcommand") ?? errors[0]
  const invalid = (code: string, problem: string, near: ReadonlyArray<string> = []): InvalidInput =>
    new InvalidInput({ code, problem, hint: near.length === 0 ? help : `Did you mean \`${near.join("` or `")}\`?` })
  if (error === undefined) return invalid("missing_command", `\`${path}\` needs a command after it.`)
  switch (error._tag) {
    case "UnknownSubcommand": {
      const near = error.suggestions.map((name) => `${path} ${name}`)
      return invalid("unknown_command", `\`${path}\` has no command "${error.subcommand}".`, near)
    }
    case "UnrecognizedOption":
      return invalid("unknown_flag", `\`${path}\` has no flag ${error.option}.`, error.suggestions)
    case "UnexpectedArgument":
      return new InvalidInput({
        code: "bad_usage",
        problem: error.message.replace(/\.?$/, "."),
        hint: `Put quotes around text that has spaces. ${help}`,
      })
    default:
      return invalid("bad_usage", error.message.replace(/\.?$/, "."))
  }
}

const explain = (error: unknown): LoopxError => {
  if (error instanceof InvalidInput || error instanceof Refused || error instanceof Fault) return error
  if (error instanceof CliError.ShowHelp) return usageError(error)
  return new Fault({
    code: "unexpected",
    problem: `Unexpected failure: ${Text.oneLine(error instanceof Error ? error.message : String(error), 400)}`,
    hint: "Set LOOPX_DEBUG=1 to see where.",
  })
}

/** Prints the failure, and gives the exit status. */
export const report = Effect.fnUntraced(function* (cause: Cause.Cause<unknown>): Effect.fn.Return<number> {
  const error = Cause.squash(cause)
  if (error instanceof Output.ReaderLeft) return 0
  const { _tag, code, problem, hint } = explain(error)
  const message = _tag === "Fault" ? Text.redact(problem) : problem
  if (yield* variable("LOOPX_DEBUG")) yield* Output.note(Text.redact(Cause.pretty(cause)))
  if ((yield* Output.Format) === "json") yield* Effect.exit(Output.print({ error: { code, message, hint } }, String))
  else yield* Output.note(`loopx: ${message}${message.includes("\n") ? "\n" : " "}${hint}`)
  return statuses[_tag]
})
