/** Reads a transcript in any known format as trace events, as its bytes arrive. */
import { InvalidInput, Text } from "@loopx/core"
import { Effect } from "effect"
import { conversationsIn, formatOf } from "./detect.ts"
import { type Entry, type FormatName, type Reader, Recorder } from "./format.ts"
import { type Fields, fields, isFields, string, timeOf } from "./json.ts"
import { eachLine, recordLimit } from "./lines.ts"
import { assemble, type Damage, lineOf } from "./records.ts"

/** What is known of a transcript once it has been read. */
export interface Summary {
  readonly format: FormatName
  /** The folder in which the agent worked, where the format records it. */
  readonly cwd: string | undefined
  /** What was skipped, a sentence for each kind. */
  readonly notes: ReadonlyArray<string>
  /** True if none or few of its calls have a result that could be read. Finding no loop in it then means nothing. */
  readonly resultsMissing?: boolean
}

/** A file that shows no known record among this many is given up. */
const patience = 1000
const namedTypes = 5

const damages: Record<Damage, string> = {
  "not JSON": "not JSON",
  "cut off": "cut off",
  "too large": `over the limit of ${recordLimit / 2 ** 20} MiB for one record`,
}

/** Routes values to their format's reader, and keeps count of those that have none. */
const router = (onEntry: (entry: Entry) => void) => {
  const out = new Recorder(onEntry)
  const skipped = new Map<string, { count: number; readonly line: number }>()
  let format: FormatName | undefined
  let stream: Reader | undefined
  let conversations = 0
  let misses = 0

  const skip = (why: string, line: number) => {
    const tally = skipped.get(why) ?? { count: 0, line }
    tally.count++
    misses++
    skipped.set(why, tally)
  }
  const skipUnknown = (record: Fields, line: number) => {
    const type = Text.oneLine(string(fields(record.payload).type ?? record.type ?? record.kind ?? record.role), 40)
    const why = `of unknown type "${type}"`
    skip(type !== "" && (skipped.has(why) || skipped.size < namedTypes) ? why : "of unknown type", line)
  }
  const feed = (reader: Reader, record: Fields, line: number) => {
    out.line = line
    out.at = timeOf(record.timestamp ?? record.ts)
    if (!reader.read(record)) skipUnknown(record, line)
  }

  return {
    value(value: unknown, line: number) {
      const own = stream === undefined && isFields(value) ? formatOf(value) : undefined
      format ??= own?.name
      stream ??= own?.reader(out)
      if (stream) return feed(stream, fields(value), line)
      const found = conversationsIn(value)
      if (found.length === 0) skipUnknown(fields(value), line)
      for (const conversation of found) {
        format ??= conversation.format.name
        out.begin(`${conversations++}:`)
        const reader = conversation.format.reader(out)
        for (const record of conversation.records) feed(reader, record, lineOf(record, line))
        reader.end?.()
      }
    },
    damage: (kind: Damage, line: number) => skip(damages[kind], line),
    isHopeless: () => format === undefined && misses > patience,
    end() {
      stream?.end?.()
      const notes = [...skipped].map(([why, { count, line }]) =>
        count === 1 ? `Skipped line ${line}: ${why}.` : `Skipped ${count} records, from line ${line} on: ${why}.`,
      )
      return { format, cwd: out.cwd, notes, tooLarge: skipped.has(damages["too large"]) }
    },
  }
}

/** A run that was interrupted leaves up to this many calls without a result. */
const interruptedCalls = 8

/** Counts the calls, and those that get a result. */
const tallyResults = () => {
  const waiting = new Set<string>()
  let calls = 0
  let answered = 0
  return {
    add({ thread, event }: Entry) {
      if (event.type === "result" && waiting.delete(`${thread} ${event.id}`)) answered++
      if (event.type !== "call") return
      waiting.add(`${thread} ${event.id}`)
      calls++
    },
    shortfall(): string | undefined {
      const missing = calls - answered
      if (missing <= (answered === 0 ? 0 : Math.max(answered, interruptedCalls))) return undefined
      const which = calls === 1 ? "its one tool call" : `${missing} of its ${calls} tool calls`
      return `No result could be read for ${which}, so a loop may have gone unseen.`
    },
  }
}

const known =
  "loopx traces, pi, Claude Code, Codex, OpenCode, Gemini CLI, Copilot CLI, Cline, ATIF, SWE-agent, mini-swe-agent, OpenHands and OpenAI-style messages"

/**
 * Gives each event to `onEntry`, in order. The bytes may be gzip or Zstandard, UTF-8 or UTF-16, JSON Lines or JSON.
 * Damaged and unknown records are skipped and noted; `name` is for the message when nothing can be read.
 */
export const read = Effect.fnUntraced(function* (
  bytes: AsyncIterable<Uint8Array>,
  name: string,
  onEntry: (entry: Entry) => void,
): Effect.fn.Return<Summary, InvalidInput> {
  const results = tallyResults()
  const records = router((entry) => {
    results.add(entry)
    onEntry(entry)
  })
  const assembler = assemble(records)
  const failure = yield* Effect.promise((signal) =>
    eachLine(bytes, (line) => {
      assembler.line(line)
      return !signal.aborted && !records.isHopeless()
    }).then(
      () => undefined,
      // The file system and zlib give their errors a code. Anything else is a defect.
      (error: unknown) => (error instanceof Error && "code" in error ? error.message : Promise.reject(error)),
    ),
  )
  assembler.end()
  const { format, cwd, notes, tooLarge } = records.end()
  if (format !== undefined) {
    const shortfall = results.shortfall()
    if (failure) notes.push(`Stopped early: ${failure}.`)
    return shortfall ? { format, cwd, notes: [...notes, shortfall], resultsMissing: true } : { format, cwd, notes }
  }

  const refuse = (code: string, problem: string, hint: string) => new InvalidInput({ code, problem, hint })
  if (failure)
    return yield* refuse("unreadable_file", `Cannot read ${name}: ${failure}.`, "Check the file and try again.")
  if (tooLarge)
    return yield* refuse("record_too_large", `${name} is ${damages["too large"]}.`, "Split it into JSON Lines.")
  const problem = notes.length === 0 ? `${name} is empty.` : `${name} is in no known transcript format.`
  return yield* refuse("unknown_format", problem, `The known formats are ${known}.`)
})
