/** A todo on the board, and moving it in the running order: by its arrows, or by dragging it onto another. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { goalPath, post } from "../api.ts"
import { Icon } from "../parts/Icon.tsx"
import { useAction } from "../parts/actions.tsx"
import { Badge, Message } from "../parts/basics.tsx"
import { todoLink } from "../route.ts"
import { type Label, condition, grades, plural, relative, shortId } from "../words.ts"

export interface Neighbours {
  readonly previous: string | undefined
  readonly next: string | undefined
}

const noteOf = (todo: Projections.Card): string | undefined => {
  if (todo.status === "deferred" && todo.resume_when) return condition(todo.resume_when)
  if (todo.status === "done") return undefined
  if (todo.status === "open" && todo.waits_for) return `After ${todo.waits_for.map(shortId).join(", ")}`
  if (todo.status === "open" && todo.monitor) return `Next look ${relative(todo.monitor.next_due_at)}`
  return todo.reason
}

const badgeOf = (todo: Projections.Card): Label | undefined => {
  if (todo.state === "running") return { text: "Running", tone: "accent" }
  if (todo.rolled_back) return { text: "Rolled back", tone: "neutral" }
  if (todo.concerns?.length) return { text: plural(todo.concerns.length, "concern"), tone: "warn" }
  return todo.status === "done" && todo.grade ? grades[todo.grade] : undefined
}

const dragged = "application/x-loopx-todo"

export const TodoCard = (props: {
  readonly goalId: string
  readonly todo: Projections.Card
  /** Says that a question holds it. */
  readonly held: Label | undefined
  /** Left out where it cannot be moved. */
  readonly neighbours: Neighbours | undefined
}): VNode => {
  const { goalId, todo, neighbours } = props
  const id = todo.todo_id
  const { run } = useAction({ loud: true })
  const move = (moved: string, side: "before" | "after", target: string | undefined): void =>
    run(
      () => post(goalPath(goalId, `/todos/${moved}/move`), { [side]: target }),
      `${shortId(moved)} now runs ${side} ${shortId(target ?? "")}.`,
    )
  const drop = (event: DragEvent & { readonly currentTarget: HTMLElement }): void => {
    const moved = event.dataTransfer?.getData(dragged)
    const { top, height } = event.currentTarget.getBoundingClientRect()
    event.preventDefault()
    if (moved && moved !== id) move(moved, event.clientY > top + height / 2 ? "after" : "before", id)
  }
  const arrow = (side: "before" | "after", way: string, target: string | undefined): VNode => (
    <button
      type="button"
      id={`${way}-${id}`}
      class={`quiet square ${way}`}
      aria-label={`Move ${shortId(id)} ${way}`}
      aria-disabled={target === undefined}
      onClick={() => move(id, side, target)}
    >
      <Icon name="chevron" />
    </button>
  )
  const [note, badge] = [noteOf(todo), props.held ?? badgeOf(todo)]
  return (
    <li
      class={`card todo ${todo.state}`}
      onDragStart={(event) => neighbours && event.dataTransfer?.setData(dragged, id)}
      onDragOver={(event) => neighbours && event.dataTransfer?.types.includes(dragged) && event.preventDefault()}
      onDrop={drop}
    >
      <a id={`card-${id}`} href={todoLink(goalId, id)}>
        <span class="todo-text">{todo.text}</span>
        {note && (
          <span class="todo-note">
            <Message text={note} />
          </span>
        )}
        <span class="meta">
          <span class="id">{shortId(id)}</span>
          {todo.priority && <span class={`priority ${todo.priority}`}>{todo.priority}</span>}
          {todo.claimed_by && <span class="clip">{todo.claimed_by}</span>}
          {todo.status !== "done" && (todo.attempts ?? 0) > 0 && <span>{plural(todo.attempts ?? 0, "attempt")}</span>}
          {badge && <Badge {...badge} />}
        </span>
      </a>
      {neighbours && (neighbours.previous ?? neighbours.next) && (
        <span class="arrows">
          {arrow("before", "up", neighbours.previous)}
          {arrow("after", "down", neighbours.next)}
        </span>
      )}
    </li>
  )
}
