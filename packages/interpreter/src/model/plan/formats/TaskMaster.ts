/** Task Master's `tasks.json`: lists of tasks under tags, or one list without a tag. */
import { Effect, Predicate, Schema } from "effect"
import type { Read } from "../Lists.ts"
import { type Item, type Reading, clipBody, noteOnIds, paragraphs } from "../Reading.ts"
import { Id, decode, entries, labelled, listOf, maybe, priorityOf, stateOf, words } from "../Records.ts"

const described = { description: words, details: words, testStrategy: words, status: words }

const Subtask = Schema.Struct({ title: words, ...described })
const Task = Schema.Struct({
  id: Id,
  title: Schema.String,
  ...described,
  priority: maybe(Id),
  dependencies: entries,
  subtasks: maybe(Schema.Array(Schema.Union([Subtask, Schema.String]))),
})
const List = Schema.Struct({ tasks: Schema.Array(Schema.Unknown) })

const hasTasks = (value: unknown): boolean => Predicate.hasProperty(value, "tasks") && Array.isArray(value.tasks)

const tagsOf = (value: unknown): ReadonlyArray<readonly [string, unknown]> =>
  Predicate.isObject(value) ? Object.entries(value).filter(([, list]) => hasTasks(list)) : []

export const matches = (value: unknown): boolean => hasTasks(value) || tagsOf(value).length > 0

const stepOf = (subtask: typeof Subtask.Type | string): ReadonlyArray<string> => {
  if (Predicate.isString(subtask)) return [`- [ ] ${subtask}`]
  const state = stateOf(subtask.status, new Set())
  if (state === "cancelled" || state === "optional") return []
  if (state === "done") return [`- [x] ${subtask.title}`]
  const more = [subtask.description, subtask.details, subtask.testStrategy].filter(Boolean)
  return [[`- [ ] ${subtask.title}`, ...more].join("\n").replaceAll("\n", "\n  ")]
}

/** Without a tag it takes `master`, or where that is empty the first tag that has tasks. */
export const read = Effect.fnUntraced(function* (value: unknown, name: string, wanted?: string): Read<Reading> {
  const tags = tagsOf(value).filter(([, list]) => Schema.is(List)(list) && list.tasks.length > 0)
  const chosen = tags.find(([tag]) => tag === (wanted ?? "master")) ?? (wanted === undefined ? tags[0] : undefined)
  const others = tags.filter((tag) => tag !== chosen).map(([tag]) => tag)
  const { tasks } = yield* decode(List, chosen?.[1] ?? (tagsOf(value).length > 0 ? { tasks: [] } : value), name)
  const items: Array<Item> = []
  const cancelled: Array<string> = []
  const unknown = new Set<string>()
  for (const [index, entry] of tasks.entries()) {
    const task = yield* decode(Task, entry, `${name}, entry ${index + 1} of the tasks`)
    const id = String(task.id)
    const state = stateOf(task.status, unknown)
    if (state === "cancelled") {
      cancelled.push(id)
      continue
    }
    const context = paragraphs([
      task.description?.trim(),
      labelled("Details", task.details),
      labelled("How to test it", task.testStrategy),
      labelled("Steps", task.subtasks?.flatMap(stepOf).join("\n")),
    ])
    items.push({
      id,
      text: task.title,
      done: state === "done",
      optional: state === "optional",
      priority: priorityOf(task.priority),
      context: clipBody(context),
      // "3.1" names a part of task 3.
      needs: listOf(task.dependencies).flatMap((need) => {
        const whole = need.replace(/^(\d+)\.\d+$/, "$1")
        return whole === id && whole !== need ? [] : [whole]
      }),
      where: `${name}, task ${id}`,
    })
  }
  return {
    unit: `each task${chosen ? ` of the tag ${chosen[0]}` : ""}, with its subtasks as steps`,
    items,
    ordered: false,
    cancelled,
    notes: [
      ...noteOnIds(others, "other tags, which were left out. To read one: --plan-tag NAME"),
      ...noteOnIds(
        cancelled.map((id) => `Task ${id}`),
        "cancelled, so left out.",
      ),
      ...noteOnIds([...unknown], "not a known status, so read as open."),
    ],
  }
})
