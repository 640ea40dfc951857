/** Everything that a command prints goes through here, so that JSON stays JSON and text cannot drive a terminal. */
import { writeSync } from "node:fs"
import { Text } from "@loopx/core"
import { Context, Effect } from "effect"

export type Format = "text" | "json"

export const Format: Context.Reference<Format> = Context.Reference<Format>("@loopx/cli/Format", {
  defaultValue: () => "text",
})

/** The exit status of a command that ends without failing. */
export const Status: Context.Reference<{ code: number }> = Context.Reference("@loopx/cli/Status", {
  defaultValue: () => ({ code: 0 }),
})

const ignore = (): void => {}

/** Resolves once it is written. An error comes back as a value. */
const write = (stream: NodeJS.WriteStream, data: string | Uint8Array): Effect.Effect<Error | null | undefined> =>
  Effect.callback((resume) => {
    if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore)
    stream.write(data, (error) => resume(Effect.succeed(error)))
  })

let hasPrinted = false

/** Most commands print one short line, and `process.stdout` takes milliseconds to set up. Gives the bytes written. */
const writeFirstDirectly = (bytes: Uint8Array): number => {
  const isFirst = !hasPrinted
  hasPrinted = true
  try {
    return isFirst && bytes.length <= 16_384 ? writeSync(1, bytes) : 0
  } catch {
    // The stream meets the same error, and knows which ones to wait out.
    return 0
  }
}

const writeOut = (line: string): Effect.Effect<Error | null | undefined> => {
  const bytes = Buffer.from(`${line}\n`)
  const rest = bytes.subarray(writeFirstDirectly(bytes))
  return rest.length === 0 ? Effect.succeed(null) : write(process.stdout, rest)
}

/** Nobody reads standard output any more. */
export class ReaderLeft extends Error {}

const endAfter = (error: Error): Effect.Effect<never> =>
  Effect.die("code" in error && error.code === "EPIPE" ? new ReaderLeft() : error)

/** A line on standard output, exactly as given. When the reader has gone, as `head` does, the command ends quietly. */
export const raw = (line: string): Effect.Effect<void> =>
  Effect.suspend(() => writeOut(line)).pipe(Effect.flatMap((error) => (!error ? Effect.void : endAfter(error))))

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
export const note = (text: string): Effect.Effect<void> =>
  Effect.suspend(() => Effect.asVoid(write(process.stderr, `${Text.printable(text)}\n`)))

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
