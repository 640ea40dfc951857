/** What the owner is told about an event. It leaves the machine, so its text is public text. */
import { Schema } from "effect"
import type { Event } from "../../model/Event.ts"
import { Instant } from "../../model/Fields.ts"
import { publicText } from "../Public.ts"

/** The kinds that a channel of stored format 1 could name. */
export const firstKinds = ["gate_open", "todo_block", "cap_reached", "goal_closed"] as const

/** What the owner can be told of. */
export const Kind = Schema.Literals([...firstKinds, "host_trouble", "run_failed"])
export type Kind = typeof Kind.Type

/** One message for the owner. */
export const Notice = Schema.Struct({
  /** The same on every try, so that a receiver can drop a repeat. */
  id: Schema.String,
  kind: Schema.Literals([...Kind.literals, "test"]),
  goal_id: Schema.String,
  todo_id: Schema.NullOr(Schema.String),
  at: Instant,
  title: Schema.String,
  text: Schema.String,
  /** The command to run next. */
  next: Schema.String,
})
export type Notice = typeof Notice.Type

const wordingOf = (
  kind: Kind,
  { goal_id, subject, summary, records }: Event,
): Pick<Notice, "title" | "text" | "next"> => {
  const todo = records.todos?.find(({ todo_id }) => todo_id === subject)
  const status = `loopx status --goal-id ${goal_id}`
  switch (kind) {
    case "gate_open":
      return {
        title: `${goal_id} needs your decision`,
        text: publicText(todo?.text ?? summary, 500),
        next: `loopx gate approve|reject --goal-id ${goal_id} --todo-id ${subject}`,
      }
    case "todo_block": {
      const reason = publicText(todo?.reason ?? summary, 300)
      const text = todo ? `"${publicText(todo.text)}": ${reason}` : reason
      return { title: `${goal_id}: ${subject ?? "a todo"} is blocked`, text, next: status }
    }
    case "cap_reached":
      return { title: `${goal_id} has reached a cap`, text: publicText(summary, 500), next: status }
    case "host_trouble":
      return { title: `${goal_id} has trouble with its host`, text: publicText(summary, 500), next: status }
    case "run_failed":
      return { title: `${goal_id} has stopped`, text: publicText(summary, 500), next: status }
    case "goal_closed":
      return { title: `${goal_id} is finished`, text: publicText(summary, 500), next: `loopx log --goal-id ${goal_id}` }
  }
}

/** Nothing, unless the event is of one of these kinds. */
export const noticeOf = (event: Event, kinds: ReadonlyArray<Kind>): Notice | undefined => {
  const kind = kinds.find((wanted) => wanted === event.kind)
  if (kind === undefined) return undefined
  const { goal_id, seq, at, subject } = event
  const todo_id = kind === "gate_open" || kind === "todo_block" ? (subject ?? null) : null
  return { id: `${goal_id}/${seq}`, kind, goal_id, todo_id, at, ...wordingOf(kind, event) }
}
