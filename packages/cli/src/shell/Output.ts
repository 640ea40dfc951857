/** Everything that a command prints goes through here, so that JSON stays JSON and text cannot drive a terminal. */
import { Text } from "@loopx/core"
import { Context, Effect, Option, type PlatformError, Predicate, Stdio, Stream } from "effect"
import { layerStdio } from "./stdio.ts"

export type Format = "text" | "json"

export const Format: Context.Reference<Format> = Context.Reference<Format>("@loopx/cli/Format", {
  defaultValue: () => "text",
})

/** The exit status of a command that ends without failing. */
export const Status: Context.Reference<{ code: number }> = Context.Reference("@loopx/cli/Status", {
  defaultValue: () => ({ code: 0 }),
})

/** Through the `Stdio` that was provided, else the process's, so that printing adds no requirement to a type. */
const write = (to: "stdout" | "stderr", line: string): Effect.Effect<void, PlatformError.PlatformError> =>
  Effect.flatMap(Effect.serviceOption(Stdio.Stdio), (stdio) =>
    Option.isSome(stdio)
      ? Stream.run(Stream.succeed(`${line}\n`), stdio.value[to]())
      : Effect.provide(write(to, line), layerStdio),
  )

/** Nobody reads standard output any more. */
export class ReaderLeft extends Error {}

const endAfter = ({ reason: { cause } }: PlatformError.PlatformError): Effect.Effect<never> =>
  Effect.die(Predicate.hasProperty(cause, "code") && cause.code === "EPIPE" ? new ReaderLeft() : cause)

/** A line on standard output, exactly as given. When the reader has gone, as `head` does, the command ends quietly. */
export const raw = (line: string): Effect.Effect<void> => Effect.catch(write("stdout", line), endAfter)

/** JSON leaves these controls as they are, and a terminal would obey them. */
const unescapedControls = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g

/** The same JSON, safe to show in a terminal. */
export const escapeControls = (json: string): string =>
  json.replace(unescapedControls, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** One result on standard output: a line of JSON, or its text. Empty text prints nothing. */
export const print = <A>(result: A, text: (result: A) => string): Effect.Effect<void> =>
  Format.use((format) => {
    if (format === "json") return raw(escapeControls(JSON.stringify(result)))
    const lines = Text.printable(text(result)).trimEnd()
    return lines === "" ? Effect.void : raw(lines)
  })

/** Progress or a warning, on standard error in either format. */
export const note = (text: string): Effect.Effect<void> => Effect.ignore(write("stderr", Text.printable(text)))

/** Sets the exit status of a command that prints a result all the same, such as a check that found a problem. */
export const exitWith = (code: 0 | 1 | 2 | 3): Effect.Effect<void> =>
  Status.useSync((status) => {
    status.code = code
  })

/** Rows as aligned columns. */
export const table = (rows: ReadonlyArray<ReadonlyArray<string | number>>): string => {
  const cells = rows.map((row) => row.map((cell) => Text.printable(String(cell)).replace(/[\n\t]+/g, " ")))
  const widths: Array<number> = []
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)))
  const align = (row: ReadonlyArray<string>): string =>
    row.map((cell, column) => (column === row.length - 1 ? cell : cell.padEnd(widths[column] ?? 0))).join("  ")
  return cells.map((row) => align(row).trimEnd()).join("\n")
}
