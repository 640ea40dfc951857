/** What the formats whose unit is a record share: decoding, states and the layout of a record's text. */
import { Effect, Predicate, Schema } from "effect"
import type { InvalidInput } from "@loopx/core"
import { invalid, quoted } from "../Check.ts"
import { readPriority } from "../Spelling.ts"
import type { Priority } from "../Todo.ts"
import * as Document from "./Document.ts"

export const maybe = <S extends Schema.Top>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))

export const Id = Schema.Union([Schema.String, Schema.Finite])
export const words = maybe(Schema.String)
const Entry = Schema.Union([Id, Schema.Record(Schema.String, Schema.Unknown)])
/** A list, or the one entry that was written without brackets. */
export const entries = maybe(Schema.Union([Schema.Array(Entry), Entry]))

export const listOf = (value: typeof entries.Type): ReadonlyArray<string> =>
  [value ?? []]
    .flat()
    .flatMap(
      (entry) =>
        (Predicate.isObject(entry)
          ? Object.values(entry).filter(Predicate.isString).join(": ")
          : String(entry)
        ).trim() || [],
    )

export const decode = <A>(schema: Schema.Decoder<A>, value: unknown, where: string): Effect.Effect<A, InvalidInput> =>
  Effect.mapError(Schema.decodeUnknownEffect(schema)(value), ({ message }) =>
    invalid(
      "malformed_plan",
      `${where}: ${Document.unwrap(message.slice(0, 400))}.`,
      "Correct that entry in the plan.",
    ),
  )

export type State = "open" | "done" | "optional" | "cancelled"

const states: ReadonlyArray<readonly [State, RegExp]> = [
  [
    "open",
    /^(|open|to ?do|new|pending|ready|backlog|in ?progress|doing|started|(in )?review|testing|blocked|hooked|failed)$/,
  ],
  ["done", /^(done|closed|completed?|finished|passed|resolved)$/],
  ["optional", /^(deferred|draft|on hold|someday|icebox)$/],
  ["cancelled", /^(cancell?ed|tombstone|deleted|wont ?(do|fix)|skipped|rejected|duplicate|archived|pinned)$/],
]

/** A status that is not known counts as open, and `unknown` is told of it. */
export const stateOf = (status: string | null | undefined, unknown: Set<string>): State => {
  const name = Document.nameOf(status ?? "")
  const state = states.find(([, pattern]) => pattern.test(name))?.[0]
  if (state === undefined) unknown.add(quoted(status ?? ""))
  return state ?? "open"
}

export const priorityOf = (value: string | number | null | undefined): Priority | undefined =>
  readPriority(
    String(value ?? "")
      .trim()
      .toLowerCase(),
  )

export const labelled = (label: string, text: string | null | undefined): string | undefined =>
  text?.trim() ? `${label}:\n${text.trim()}` : undefined

export const bulleted = (label: string, items: ReadonlyArray<string>): string | undefined =>
  labelled(label, items.map((item) => `- ${item}`).join("\n"))

/** The list items under "Acceptance criteria" and the like, in a record's Markdown. */
export const criteriaIn = (markdown: string): ReadonlyArray<string> =>
  /criteria|acceptance|done/i.test(markdown) && !/^[ \t>*+\d.)-]{200}/m.test(markdown)
    ? Document.read(markdown, "")
        .blocks.filter(({ kind, role }) => kind === "item" && role === "criteria")
        .map(({ text }) => Document.unwrap(text).replace(/^#\d+ /, ""))
    : []
