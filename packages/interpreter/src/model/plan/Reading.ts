/** The one model that every plan format is read into. It loads no parser. */
import type { Priority } from "../Todo.ts"

// oxfmt-ignore
export const formats = [
  "checklist", "spec-kit", "kiro", "openspec", "ralph", "headings", "roadmap", "boxes",
  "prd", "taskmaster", "beads", "backlog",
] as const

/** A shape of plan. `boxes` is never guessed: it takes every checkbox, whatever the headings say. */
export type Format = (typeof formats)[number]

/** Whether its items are records, which keep their ids and have no boxes. */
export const isRecords = (format: Format): boolean => ["prd", "taskmaster", "beads", "backlog"].includes(format)

export const limits = {
  bytes: 1024 * 1024,
  lines: 10_000,
  indent: 100,
  contextCharacters: 4000,
  /** The text of an item that is a whole section or record. */
  bodyCharacters: 16_000,
  rulesCharacters: 8000,
}

/** What one turn is meant to do. */
export interface Item {
  /** The plan's own name for it, such as `T012` or `US-003`. */
  readonly id?: string | undefined
  readonly text: string
  /** The first line, where the text runs over several. */
  readonly title?: string | undefined
  readonly done: boolean
  readonly optional?: boolean | undefined
  readonly priority?: Priority | undefined
  readonly check?: string | undefined
  /** What the plan says of the item and around it, for the agent's prompt. */
  readonly context: string
  readonly criteria?: ReadonlyArray<string> | undefined
  /** The ids that the plan says it waits for. */
  readonly needs?: ReadonlyArray<string> | undefined
  /** Neighbours in the same group may run beside each other. */
  readonly group?: string | undefined
  /** Its place, for messages. */
  readonly where: string
  /** The lines whose checkboxes are ticked when it is delivered. */
  readonly boxes?: ReadonlyArray<number> | undefined
  /** The line of a checkbox that stands for it and for other items together. */
  readonly groupBox?: number | undefined
}

/** What a plan says for all of its items. */
export interface General {
  readonly title?: string | undefined
  /** The sections that hold no work, such as "Out of scope". */
  readonly rules?: string | undefined
  readonly successCriteria?: ReadonlyArray<string> | undefined
  /** The plan's own validation commands. */
  readonly commands?: ReadonlyArray<string> | undefined
}

export interface Reading extends General {
  /** What was taken as one todo, in words. */
  readonly unit: string
  /** In the plan's order. */
  readonly items: ReadonlyArray<Item>
  /** Each item waits for the one before it. Otherwise the plan states every dependency. */
  readonly ordered: boolean
  /** The ids of cancelled items, which a dependency may still name. */
  readonly cancelled?: ReadonlyArray<string> | undefined
  /** What was left out or read in a way that the author might not expect. */
  readonly notes: ReadonlyArray<string>
}

export interface Plan extends Reading {
  readonly format: Format
  /** For each item, the places in `items` of those that the plan says it waits for. */
  readonly needs: ReadonlyArray<ReadonlyArray<number>>
  /** The plan's commands as one. */
  readonly check: string | undefined
}

/** A plan as it lies on disk. Only `Plans.open` makes one. */
export interface Source {
  /** For messages. */
  readonly name: string
  /** Its path from the project folder, by which it is known when it is imported again. */
  readonly file?: string | undefined
  /** @internal One file, or the tasks of a Backlog.md folder. */
  readonly files: ReadonlyArray<{
    readonly name: string
    readonly bytes: Uint8Array
    /** Where it went, if it was moved out of the list. */
    readonly moved?: "completed" | "archived" | undefined
  }>
  /** @internal When it was last written, in epoch milliseconds. */
  readonly modifiedAt?: number | undefined
  /** @internal */
  readonly isFolder?: boolean | undefined
  /** @internal The documents next to it, as paths from the project folder. */
  readonly beside?: ReadonlyArray<string> | undefined
  /** @internal Whether another plan's file has left the project, which tells a renamed plan from a copy. */
  readonly isGone?: ((file: string) => boolean) | undefined
}

export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`

export const clipBody = (text: string): string =>
  text.length <= limits.bodyCharacters ? text : `${clip(text, limits.bodyCharacters)}\n(The rest is in the plan.)`

export const paragraphs = (parts: ReadonlyArray<string | false | null | undefined>): string =>
  parts.filter(Boolean).join("\n\n")

const firstFew = (names: ReadonlyArray<string | number>): string =>
  names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "")

export const noteOn = (places: ReadonlyArray<{ readonly line: number }>, what: string): ReadonlyArray<string> => {
  const lines = places.map(({ line }) => line).toSorted((a, b) => a - b)
  return lines.length === 0 ? [] : [`${lines.length === 1 ? "Line" : "Lines"} ${firstFew(lines)}: ${what}`]
}

export const noteOnIds = (ids: ReadonlyArray<string>, what: string): ReadonlyArray<string> =>
  ids.length === 0 ? [] : [`${firstFew(ids.map((id) => clip(id, 60)))}: ${what}`]

/** One command that passes when all of them do. */
export const allOf = (checks: ReadonlyArray<string>): string | undefined =>
  checks.length < 2 ? checks[0] : checks.map((check) => (/[;|&#\n]/.test(check) ? `(${check}\n)` : check)).join(" && ")
