/** `resume_when`: the one condition that a deferred todo waits for. */
import { Effect } from "effect"
import * as Check from "../model/Check.ts"
import { iso } from "../model/Fields.ts"
import * as Spelling from "../model/Spelling.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import { find } from "./Lookup.ts"

const malformed = (text: string) =>
  Check.invalid(
    "invalid_condition",
    `${Check.quoted(text)} is not a condition.`,
    "Use one of todo_done:TODO, resume_at:TIME, capacity_available:CAPABILITY, pr_merged:OWNER/REPO#N and " +
      "monitor_changed:TODO.",
  )

/** `pr_merged:owner/repo#12` from `owner/repo#12`, `#12`, `12` or the pull request's address. */
export const pullRequest = (text: string): string | undefined => {
  const match =
    /^(?:([\w.-]+\/[\w.-]+)#|#)?([1-9]\d{0,8})$/.exec(text.trim()) ??
    /^https?:\/\/[^/]+\/([\w.-]+\/[\w.-]+)\/pull\/([1-9]\d{0,8})\/?$/.exec(text.trim())
  return match ? `pr_merged:${match[1]?.toLowerCase() ?? ""}#${match[2]}` : undefined
}

/** The same pull request, with no repository named. */
export const bare = (pullRequest: string): string => `pr_merged:${pullRequest.slice(pullRequest.indexOf("#"))}`

const awaited = (todo: Todo): ReadonlyArray<string> => [
  ...(todo.waits_for ?? []),
  ...(todo.status === "deferred" && todo.resume_when?.startsWith("todo_done:") ? [todo.resume_when.slice(10)] : []),
]

/** Refuses to let `todoId` wait for something that, however indirectly, waits for it. */
export const refuseCycle = Effect.fnUntraced(function* (view: View, todoId: string, targetId: string): Checks<void> {
  const reached = new Set([targetId])
  for (const id of reached) {
    if (id === todoId) {
      const problem = `${todoId} cannot wait for ${targetId}: that makes a cycle, and neither would ever run.`
      return yield* Check.invalid("dependency_cycle", problem, "Remove one of the two links first.")
    }
    const todo = yield* view.todo(id)
    for (const next of todo && !isFinished(todo) ? awaited(todo) : []) reached.add(next)
  }
})

/** The fields of a todo that waits for a condition. `todoId` is left out for a todo that does not exist yet. */
export const resolve = Effect.fnUntraced(function* (
  view: View,
  text: string,
  todoId?: string,
): Checks<Pick<Todo, "resume_when" | "resume_ready_at">> {
  const [, kind = "", argument = ""] = /^\s*(\w+):(.+?)\s*$/s.exec(text) ?? []
  const waiting = (resume_when: string, met: boolean) => ({ resume_when, resume_ready_at: met ? view.at : undefined })
  switch (kind.toLowerCase()) {
    case "todo_done": {
      const target = yield* find(view, argument.toLowerCase())
      if (todoId !== undefined) yield* refuseCycle(view, todoId, target.todo_id)
      return waiting(`todo_done:${target.todo_id}`, isFinished(target))
    }
    case "monitor_changed": {
      const target = yield* find(view, argument.toLowerCase())
      if (target.monitor && !isFinished(target)) return waiting(`monitor_changed:${target.todo_id}`, false)
      return yield* Check.invalid(
        "not_a_monitor",
        `${target.todo_id} is not an open monitor.`,
        "Run `loopx monitor list` to see the monitors.",
      )
    }
    case "resume_at": {
      const at = iso(yield* Spelling.instant(argument, "resume_at"))
      return { resume_when: `resume_at:${at}`, resume_ready_at: at }
    }
    case "capacity_available":
      return waiting(`capacity_available:${yield* Check.name(argument.toLowerCase())}`, false)
    case "pr_merged": {
      const wanted = pullRequest(argument)
      if (wanted === undefined) return yield* malformed(text)
      const merged = yield* view.anchors("pr_merged:")
      return waiting(
        wanted,
        merged.some((anchor) => anchor === wanted || bare(anchor) === wanted),
      )
    }
    default:
      return yield* malformed(text)
  }
})

const builtIn = ["shell", "filesystem_read", "filesystem_write"]

/** Those that every agent has, those of the goal, and those that the caller brings. */
export const capabilitiesOf = (view: View, brought: ReadonlyArray<string> = []): ReadonlyArray<string> => [
  ...new Set([...builtIn, ...(view.goal.capabilities ?? []), ...brought]),
]

export const isMet = (view: View, todo: Todo, capabilities = capabilitiesOf(view)): boolean =>
  todo.status === "deferred" &&
  (todo.resume_ready_at === undefined
    ? capabilities.some((name) => todo.resume_when === `capacity_available:${name}`)
    : todo.resume_ready_at <= view.at)

export const resumed = Effect.fnUntraced(function* (
  view: View,
  capabilities = capabilitiesOf(view),
): Steps<ReadonlyArray<Todo>> {
  const all = [...(yield* view.timed("deferred", { until: view.at, limit: 500 }))]
  for (const name of capabilities) all.push(...(yield* view.linked(`capacity_available:${name}`)))
  return all.filter((todo) => todo.task_class !== "user_gate")
})

/** Whether a turn can take it up as it is. Anything else only has to be reopened. */
export const isWork = (todo: Todo): boolean => todo.task_class === "advancement_task" && !todo.waits_for
