/** The pieces that prompts are made of. */
import { Text } from "@loopx/core"

export type Part = string | false | undefined

export const section = (title: string, ...parts: ReadonlyArray<Part>): Part =>
  parts.some(Boolean) && `## ${title}\n${parts.filter(Boolean).join("\n")}`

export const bullets = (items: ReadonlyArray<Part> = []): string =>
  items
    .filter(Boolean)
    .map((item) => `- ${item}`)
    .join("\n")

/** For a bullet, so that no line of an agent's passes for part of the prompt's own structure. */
export const continued = (text: string): string => text.replaceAll("\n", "\n  ")

/** Indented, so that nothing a command printed reads as part of the prompt's own structure. */
export const printed = (output: string | undefined): Part =>
  output && `\n${Text.tail(output, 4000).replace(/^/gm, "    ")}`

export const ask = "To ask the owner for a decision or a permission: `loopx gate open --text QUESTION`, then stop."
