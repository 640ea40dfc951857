/** Backlog.md: a file for each task, with its state in YAML front matter. */
import { Effect, Result, Schema } from "effect"
import * as Yaml from "effect/encoding/Yaml"
import { invalid } from "../../Check.ts"
import { withoutComments } from "../Document.ts"
import type { Read } from "../Lists.ts"
import { frontMatter } from "../Outline.ts"
import { type Item, type Reading, clipBody, noteOnIds } from "../Reading.ts"
import { Id, criteriaIn, decode, entries, listOf, maybe, priorityOf, stateOf, words } from "../Records.ts"

const Task = Schema.Struct({
  id: Id,
  title: Id,
  status: words,
  priority: maybe(Id),
  dependencies: entries,
  ordinal: maybe(Schema.Finite),
})

export const matches = (source: string): boolean => {
  const matter = frontMatter.exec(source)?.[2] ?? ""
  return [/^id:/m, /^title:/m, /^status:/m].every((key) => key.test(matter))
}

/** A project can change its prefix, so `task-24` and `BACK-024` are one task. */
const idOf = (id: string | number): string =>
  String(id)
    .replace(/^[a-z]+-(?=\d)/i, "")
    .replace(/\b0+(?=\d)/g, "")

/** Fields that are not read, such as `assignee: [@name]`, are often not valid YAML. */
const readFields = (matter: string): string =>
  matter
    .split(/\n(?=\w)/)
    .filter((field) => Object.hasOwn(Task.fields, field.split(":")[0] ?? ""))
    .join("\n")

export const read = Effect.fnUntraced(function* (
  files: ReadonlyArray<{ readonly name: string; readonly source: string; readonly moved?: string | undefined }>,
  isFolder: boolean,
): Read<Reading> {
  const tasks: Array<{ readonly item: Item; readonly ordinal: number }> = []
  const cancelled: Array<string> = []
  const gone: Array<string> = []
  const unknown = new Set<string>()
  const others = isFolder ? files.filter(({ source }) => !matches(source)) : []
  for (const file of files.filter((each) => !others.includes(each))) {
    const { name, source } = file
    const [whole = "", , matter = ""] = frontMatter.exec(source) ?? []
    const parsed = Yaml.parse(readFields(matter))
    if (Result.isFailure(parsed)) {
      if (file.moved) continue
      const problem = `${name}: its front matter is not valid YAML: ${parsed.failure.message}`
      return yield* invalid("malformed_plan", problem, "Correct it. A title with a colon needs quotes.")
    }
    const task = yield* decode(Task, parsed.success, `${name}, front matter`)
    const id = idOf(task.id)
    const state = file.moved === "completed" ? "done" : file.moved ? "cancelled" : stateOf(task.status, unknown)
    if (state === "cancelled") {
      gone.push(id)
      if (!file.moved) cancelled.push(String(task.id))
      continue
    }
    const body = withoutComments(source.slice(whole.length))
      .replace(/\n{3,}/g, "\n\n")
      .trim()
    const item: Item = {
      id,
      text: String(task.title),
      done: state === "done",
      optional: state === "optional",
      priority: priorityOf(task.priority),
      context: clipBody(body),
      criteria: state === "done" ? [] : criteriaIn(body),
      needs: listOf(task.dependencies).map(idOf),
      where: name,
    }
    tasks.push({ item, ordinal: task.ordinal ?? Number.MAX_SAFE_INTEGER })
  }
  const byId = new Intl.Collator("en", { numeric: true })
  const items = tasks
    .toSorted((a, b) => a.ordinal - b.ordinal || byId.compare(a.item.id ?? "", b.item.id ?? ""))
    .map(({ item }) => item)
  const unseen = isFolder ? [] : items.flatMap(({ needs = [] }) => needs)
  return {
    title: isFolder ? undefined : items[0]?.text,
    unit: "each task file",
    items,
    ordered: false,
    cancelled: [...gone, ...unseen],
    notes: [
      ...noteOnIds(
        unseen.map((id) => `Task ${id}`),
        "a dependency in another file, so ignored. Import the folder to keep it.",
      ),
      ...noteOnIds(
        others.filter(({ moved }) => !moved).map(({ name }) => name),
        "no task, so left out.",
      ),
      ...noteOnIds(cancelled, "cancelled, so left out."),
      ...noteOnIds([...unknown], "not a known status, so read as open."),
    ],
  }
})
