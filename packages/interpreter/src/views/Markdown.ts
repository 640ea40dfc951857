/** The list as a public Markdown checklist, and a sink that keeps it in a file. */
import { Effect, FileSystem } from "effect"
import { Fault, InvalidInput, type LoopxError } from "@loopx/core"
import { reasonOf } from "../model/System.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { type PublicTodo, publicTodos } from "./Public.ts"
import type { Sink } from "./Sinks.ts"

const marker = "<!-- Written by loopx. Edits here change nothing, and are overwritten. -->"

/** Text stays text: it makes no link, image, tag or emphasis. */
export const escaped = (text: string): string => text.replace(/[\\`*[\]<>&~]|(?<![^\W_])_|_(?![^\W_])/g, "\\$&")

const itemOf = ({ todo_id, text, status, priority, grade, claimed_by }: PublicTodo): string => {
  const notes = [
    todo_id,
    priority,
    status === "done" ? grade : claimed_by,
    status !== "open" && status !== "done" && status,
  ]
  return `- [${status === "done" ? "x" : " "}] ${escaped(text)} (${notes.filter(Boolean).join(", ")})`
}

const sectionOf = ({ task_class, status, archived }: PublicTodo): string | undefined => {
  if (archived || status === "superseded") return undefined
  if (task_class === "advancement_task") return "Todos"
  if (status === "done") return undefined
  return task_class === "continuous_monitor" ? "Monitors" : "For the owner"
}

/** The list as a public Markdown checklist. It holds no time, so it changes only when the list does. */
export const markdown = (caller: Caller): Request<string> =>
  Effect.map(publicTodos(caller), ({ objective, todos }) => {
    const sections = ["For the owner", "Todos", "Monitors"].flatMap((title) => {
      const items = todos.filter((todo) => sectionOf(todo) === title).map(itemOf)
      return items.length === 0 ? [] : [`## ${title}`, items.join("\n")]
    })
    return `${[marker, `# ${escaped(objective)}`, ...sections].join("\n\n")}\n`
  })

/** Keeps the checklist in a file. It never overwrites a file that loopx did not write. */
export const markdownSink = (caller: Caller, path: string): Sink<LoopxError, Store | FileSystem.FileSystem> => {
  const onDisk = <A>(
    work: (fs: FileSystem.FileSystem) => Effect.Effect<A, Error>,
  ): Effect.Effect<A, Fault, FileSystem.FileSystem> =>
    Effect.mapError(
      FileSystem.FileSystem.use(work),
      (cause) =>
        new Fault({
          code: "sink_failed",
          problem: `Could not use ${path}: ${reasonOf(cause)}.`,
          hint: "Name a file in a folder that exists and that you may write.",
          cause,
        }),
    )
  const held = onDisk((fs) =>
    Effect.flatMap(fs.exists(path), (exists) => (exists ? fs.readFileString(path) : Effect.succeed(""))),
  )
  const write = Effect.fnUntraced(function* () {
    const [before, after] = [yield* held, yield* markdown(caller)]
    if (before !== "" && !before.includes(marker)) {
      return yield* new InvalidInput({
        code: "file_exists",
        problem: `${path} exists, and loopx did not write it.`,
        hint: "Name another file, or remove that one first.",
      })
    }
    if (before !== after) yield* onDisk((fs) => fs.writeFileString(path, after))
  })
  return { name: `markdown:${path}`, write, intact: Effect.zipWith(held, markdown(caller), (a, b) => a === b) }
}
