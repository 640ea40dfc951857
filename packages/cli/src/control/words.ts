/** The small phrases and layouts that the control plane's commands share. */
import { Text } from "@loopx/core"
import * as Output from "../shell/Output.ts"

export { dollars, plural } from "@loopx/interpreter/internal"

type Line = string | false | null | undefined

/** The lines that there are. */
export const lines = (...all: ReadonlyArray<Line>): string => all.filter((line) => typeof line === "string").join("\n")

export const spaced = (name: string): string => name.replaceAll("_", " ")

export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",")

/** A moment in local time, to the minute. */
export const moment = (instant: string): string => {
  const date = new Date(instant)
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ")
}

/** Every line is moved in, so that no line of somebody's text passes for one of loopx's own. */
export const indent = (text: string, by = 2): string => Text.printable(text).replace(/^(?=.)/gm, " ".repeat(by))

export type Field = readonly [label: string, value: Line | ReadonlyArray<string>]

/** Labels beside their values. A field without a value is left out, and a list gets a line for each item. */
export const fields = (all: ReadonlyArray<Field>): string | undefined => {
  const shown = all.flatMap(([label, value]) => {
    const text = typeof value === "object" ? value?.join("\n") : value
    return text ? [{ label, text }] : []
  })
  const width = Math.max(0, ...shown.map(({ label }) => label.length)) + 4
  return shown.map(({ label, text }) => `  ${label}`.padEnd(width) + indent(text, width).trim()).join("\n") || undefined
}

export const section = (title: string, rows: ReadonlyArray<ReadonlyArray<string>>): string | undefined =>
  rows.length === 0 ? undefined : `\n${title}\n${indent(Output.table(rows))}`
