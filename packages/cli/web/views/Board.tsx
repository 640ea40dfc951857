/** Todos by state and agent. Each lane shows one page, however long it is. */
import type { Projections } from "@loopx/interpreter/internal"
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import type { Question } from "../../src/http/bodies.ts"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Badge, Command, Empty, Problem } from "../parts/basics.tsx"
import { type Route, link } from "../route.ts"
import { type Tone, condition, count, grades, plural, relative, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"
import { NewTodo, OpenTodo } from "./TodoDialog.tsx"

type Lane = Projections.Board["lanes"][number]

interface Column {
  readonly title: string
  readonly tone: Tone
  readonly empty: string
  /** The first lane goes by the column's title. */
  readonly lanes: ReadonlyArray<readonly [Projections.Lane, string?]>
}

const columns: ReadonlyArray<Column> = [
  { title: "Open", tone: "accent", empty: "Nothing is ready to run.", lanes: [["ready"], ["suggested", "Suggested"]] },
  {
    title: "Waiting",
    tone: "neutral",
    empty: "Nothing waits.",
    lanes: [["waiting"], ["deferred", "Deferred"], ["polled", "Monitors"], ["observed", "Monitors for agents"]],
  },
  { title: "Blocked", tone: "bad", empty: "Nothing is blocked.", lanes: [["blocked"], ["reminder", "For you to do"]] },
  { title: "Done", tone: "good", empty: "Nothing is done yet.", lanes: [["done"], ["superseded", "Dropped"]] },
]

const pageSize = 8

interface Scope extends OfGoal {
  readonly agent: string | null
  /** The todos that an open question holds. */
  readonly held: ReadonlySet<string>
}

const noteOf = (todo: Projections.Card): string | undefined => {
  if (todo.status === "deferred" && todo.resume_when) return condition(todo.resume_when)
  if (todo.status === "done") return undefined
  if (todo.status === "open" && todo.waits_for) return `After ${todo.waits_for.map(shortId).join(", ")}`
  if (todo.status === "open" && todo.monitor) return `Next look ${relative(todo.monitor.next_due_at)}`
  return todo.reason
}

const Card = ({ todo, goal, agent, held }: Scope & { readonly todo: Projections.Card }): VNode => {
  const note = noteOf(todo)
  return (
    <a class={`card todo ${todo.state}`} href={link(goal.goal_id, "board", { agent, todo: todo.todo_id })}>
      <span class="todo-text">{todo.text}</span>
      {note && <span class="todo-note">{note}</span>}
      <span class="meta">
        <span class="id">{shortId(todo.todo_id)}</span>
        {todo.priority && <span class={`priority ${todo.priority}`}>{todo.priority}</span>}
        {todo.claimed_by && <span class="clip">{todo.claimed_by}</span>}
        {todo.status !== "done" && (todo.attempts ?? 0) > 0 && <span>{plural(todo.attempts ?? 0, "attempt")}</span>}
        {todo.state === "running" && <Badge text="Running" tone="accent" />}
        {held.has(todo.todo_id) && <Badge text="Needs you" tone="warn" />}
        {todo.status === "done" && todo.grade && <Badge {...grades[todo.grade]} />}
      </span>
    </a>
  )
}

const Cards = ({ first, ...scope }: Scope & { readonly first: Lane }): VNode => {
  const [offset, setOffset] = useState(0)
  const query = { lane: first.lane, claimed_by: scope.agent, offset, limit: pageSize }
  const later = useQuery<Projections.Board>(offset > 0 ? goalPath(scope.goal.goal_id, "/todos", query) : undefined)
  // The page before stays until the next has come, so that the buttons do not jump.
  const shown = useRef(first)
  const page = (shown.current = offset === 0 ? first : (later.data?.lanes[0] ?? shown.current))
  useEffect(() => {
    if (later.data?.lanes[0]?.todos.length === 0) setOffset(offset - pageSize)
  }, [later.data])
  const range = `${count(offset + 1)}–${count(offset + page.todos.length)}`
  return (
    <>
      <Problem error={later.error} />
      <ul class="stack tight">
        {page.todos.map((todo) => (
          <li key={todo.todo_id}>
            <Card todo={todo} {...scope} />
          </li>
        ))}
      </ul>
      {(offset > 0 || first.more) && (
        <div class="pager">
          <span class="grow">{scope.agent === null ? `${range} of ${count(first.total)}` : range}</span>
          <button
            type="button"
            class="quiet square back"
            aria-label="Previous page"
            disabled={offset === 0}
            onClick={() => setOffset(offset - pageSize)}
          >
            <Icon name="chevron" />
          </button>
          <button
            type="button"
            class="quiet square"
            aria-label="Next page"
            disabled={!page.more}
            onClick={() => setOffset(offset + pageSize)}
          >
            <Icon name="chevron" />
          </button>
        </div>
      )}
    </>
  )
}

const Pile = ({
  column,
  board,
  ...scope
}: Scope & { readonly column: Column; readonly board: Projections.Board }): VNode => {
  const filled = column.lanes.flatMap(([name, heading]) => {
    const lane = board.lanes.find((candidate) => candidate.lane === name)
    return lane && lane.todos.length > 0 ? [{ lane, heading }] : []
  })
  return (
    <section class="pile" aria-label={column.title}>
      <h2>
        <span class={`dot ${column.tone}`} /> {column.title}
        {scope.agent === null && (
          <span class="muted">{count(filled.reduce((sum, { lane }) => sum + lane.total, 0))}</span>
        )}
      </h2>
      {filled.length === 0 && <p class="muted nothing">{column.empty}</p>}
      {filled.map(({ lane, heading }) => (
        <div key={lane.lane}>
          {heading && <h3>{heading}</h3>}
          <Cards first={lane} {...scope} />
        </div>
      ))}
    </section>
  )
}

export const Board = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const goalId = goal.goal_id
  const [agent, opened] = [query.get("agent"), query.get("todo")]
  const [adding, setAdding] = useState(false)
  const board = useQuery<Projections.Board>(goalPath(goalId, "/todos", { claimed_by: agent, limit: pageSize }))
  const gates = useQuery<{ readonly gates: ReadonlyArray<Question> }>(goalPath(goalId, "/gates"))
  const held = new Set(gates.data?.gates.flatMap(({ holds }) => holds.map((todo) => todo.todo_id)))
  const filters = [[null, "Everyone"], ...goal.agents.map(({ agent_id }) => [agent_id, agent_id]), ["", "Unclaimed"]]
  return (
    <div class="stack">
      <div class="toolbar">
        <nav class="choice" aria-label="Agent">
          {filters.map(([value, text]) => (
            <a key={text} href={link(goalId, "board", { agent: value })} aria-current={value === agent}>
              {text}
            </a>
          ))}
        </nav>
        <button type="button" class="primary" onClick={() => setAdding(true)}>
          <Icon name="plus" /> Add todo
        </button>
      </div>
      <Await query={board}>
        {(data) =>
          data.lanes.every(({ total }) => total === 0) ? (
            <Empty icon="grid" title="The list is empty">
              <p>Add a todo, or bring in a Markdown checklist. With no list, the agent plans one itself.</p>
              <Command line="loopx todo import PLAN.md" />
            </Empty>
          ) : (
            <div class="board">
              {columns.map((column) => (
                <Pile key={column.title} column={column} board={data} goal={goal} agent={agent} held={held} />
              ))}
            </div>
          )
        }
      </Await>
      {adding && <NewTodo goal={goal} onClose={() => setAdding(false)} />}
      {opened !== null && (
        <OpenTodo
          key={opened}
          goal={goal}
          todoId={opened}
          onClose={() => location.replace(link(goalId, "board", { agent }))}
        />
      )}
    </div>
  )
}
