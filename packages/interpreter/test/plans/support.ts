import { readFileSync } from "node:fs"
import { Effect } from "effect"
import { Todos } from "../../src/index.ts"
import * as Plan from "../../src/model/plan/Plan.ts"
import { owner } from "../views/support.ts"

export const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8")

export const reading = (text: string | Buffer, name = "PLAN.md", options: Plan.Options = {}) =>
  Plan.parse({ name, files: [{ name, bytes: Buffer.from(text) }] }, options)

export const parse = (...given: Parameters<typeof reading>) => Effect.runSync(reading(...given))
export const refusal = (...given: Parameters<typeof reading>) => Effect.runSync(Effect.flip(reading(...given)))

/** A line for each item: `x` if it is done, `?` if it is optional, and its text. */
export const outline = (...given: Parameters<typeof reading>) =>
  parse(...given).items.map(({ done, optional, text }) => `${done ? "x " : optional ? "? " : ""}${text}`)

export const load = (text: string, file = "PLAN.md", options = {}) =>
  Todos.importPlan(owner, Buffer.from(text), { name: file, file, ...options })

/** The open todos in running order, each with the texts of those that it waits for. */
export const queue = Effect.map(Todos.list(owner), (todos) => {
  const textOf = (id: string) => todos.find(({ todo_id }) => todo_id === id)?.text
  return todos
    .filter(({ status }) => status === "open")
    .map(({ text, waits_for }) => (waits_for ? `${text} < ${waits_for.map(textOf).join(", ")}` : text))
})
