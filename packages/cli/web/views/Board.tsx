/** Todos by state and agent. Each lane shows one page, however long it is. The search and the pages are in the address. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import type { Questions } from "../../src/http/bodies.ts"
import { type Query, goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Command, Empty, Problem } from "../parts/basics.tsx"
import { type Route, here, link } from "../route.ts"
import { type Label, type Tone, count, deferredQuestion, phases } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"
import { type Neighbours, TodoCard } from "./TodoCard.tsx"
import { NewTodo } from "./TodoDialog.tsx"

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

const pageSize = 12

interface Scope extends OfGoal, Pick<Route, "query"> {
  readonly board: Projections.Board
  readonly filter: Query
  /** The todos that an open question holds. */
  readonly held: ReadonlyMap<string, Label>
}

/** Unknown for one agent's share. */
const sizeOf = ({ found, total }: Lane, filter: Query): number | undefined =>
  found ?? (filter.claimed_by === null ? total : undefined)

/** The running order goes on from the ready todos to those that wait. */
const neighboursOf = ({ board, filter }: Scope, page: Lane, index: number): Neighbours | undefined => {
  if (filter.search || (page.lane !== "ready" && page.lane !== "waiting")) return undefined
  const [ready, waiting] = ["ready", "waiting"].map((name) => board.lanes.find(({ lane }) => lane === name))
  const above = page.lane === "waiting" && !ready?.more ? ready?.todos.at(-1) : undefined
  const below = page.lane === "ready" ? waiting?.todos[0] : undefined
  return {
    previous: page.todos[index - 1]?.todo_id ?? page.previous ?? above?.todo_id,
    next: page.todos[index + 1]?.todo_id ?? page.next ?? below?.todo_id,
  }
}

const Cards = ({ first, ...scope }: Scope & { readonly first: Lane }): VNode => {
  const { goal, filter, held } = scope
  const size = sizeOf(first, filter)
  const last = Math.max(1, Math.ceil((size ?? 1e6) / pageSize))
  const number = Math.max(1, Math.min(last, Math.floor(Number(scope.query.get(first.lane))) || 1))
  const offset = (number - 1) * pageSize
  const path = goalPath(goal.goal_id, "/todos", { ...filter, lane: first.lane, offset })
  const later = useQuery<Projections.Board>(offset > 0 ? path : undefined, { keep: true })
  const page = (offset > 0 && later.data?.lanes[0]) || first
  const turnTo = (to: number): void => location.replace(here({ [first.lane]: to > 1 ? to : null }))
  const pager = (name: string, way: string, to: number | false): VNode => (
    <button
      type="button"
      class={`quiet square ${way}`}
      aria-label={name}
      aria-disabled={!to}
      onClick={() => to && turnTo(to)}
    >
      <Icon name={name.startsWith("First") || name.startsWith("Last") ? "end" : "chevron"} />
    </button>
  )
  return (
    <>
      <Problem error={later.error} />
      <ul class="stack tight">
        {page.todos.map((todo, index) => (
          <TodoCard
            key={todo.todo_id}
            goalId={goal.goal_id}
            todo={todo}
            held={held.get(todo.todo_id)}
            neighbours={neighboursOf(scope, page, index)}
          />
        ))}
      </ul>
      {(offset > 0 || first.more) && (
        <div class="pager" data-repeats>
          <span class="grow">
            {count(offset + 1)}–{count(offset + page.todos.length)}
            {size !== undefined && ` of ${count(size)}`}
          </span>
          {pager("First page", "back", number > 1 && 1)}
          {pager("Previous page", "back", number > 1 && number - 1)}
          {pager("Next page", "", page.more && number + 1)}
          {size !== undefined && pager("Last page", "", page.more && last)}
        </div>
      )}
    </>
  )
}

const Pile = ({ column, ...scope }: Scope & { readonly column: Column }): VNode => {
  const { board, filter } = scope
  const filled = column.lanes.flatMap(([name, heading]) => {
    const lane = board.lanes.find((candidate) => candidate.lane === name)
    return lane && lane.todos.length > 0 ? [{ lane, heading }] : []
  })
  const size = filled.reduce((sum, { lane }) => sum + (sizeOf(lane, filter) ?? NaN), 0)
  return (
    <section class="pile" aria-label={column.title} tabIndex={-1}>
      <h2>
        <span class={`dot ${column.tone}`} /> {column.title}
        {size >= 0 && <span class="muted">{count(size)}</span>}
      </h2>
      {filled.length === 0 && <p class="muted nothing">{filter.search ? "No match." : column.empty}</p>}
      {filled.map(({ lane, heading }) => (
        <div key={lane.lane}>
          {heading && <h3>{heading}</h3>}
          <Cards first={lane} {...scope} />
        </div>
      ))}
    </section>
  )
}

/** The address follows once the typing pauses. */
const Search = ({ value, linkTo }: { readonly value: string; readonly linkTo: (search: string) => string }): VNode => {
  const [typed, setTyped] = useState(value)
  const sent = useRef(value)
  useEffect(() => {
    if (value !== sent.current) setTyped((sent.current = value))
  }, [value])
  useEffect(() => {
    const timer = setTimeout(() => typed !== sent.current && location.replace(linkTo((sent.current = typed))), 200)
    return () => clearTimeout(timer)
  }, [typed])
  return (
    <input
      type="search"
      class="search"
      aria-label="Search"
      placeholder="Search by words or number"
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  )
}

const heldBy = (gates: Questions["gates"] = []): Scope["held"] =>
  new Map(
    gates
      .toSorted((a, b) => Number(a.asking) - Number(b.asking))
      .flatMap(({ holds, asking }) =>
        holds.map(({ todo_id }) => [todo_id, asking ? phases.needs_you : deferredQuestion] as const),
      ),
  )

export const Board = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const goalId = goal.goal_id
  const [agent, search] = [query.get("agent"), query.get("search")]
  const [adding, setAdding] = useState(false)
  const filter = { claimed_by: agent, search, limit: pageSize }
  const todos = useQuery<Projections.Board>(goalPath(goalId, "/todos", filter), { keep: true })
  const held = heldBy(useQuery<Questions>(goalPath(goalId, "/gates")).data?.gates)
  const agents = [[null, "Everyone"], ...goal.agents.map(({ agent_id }) => [agent_id, agent_id]), ["", "Unclaimed"]]
  const firstPages = Object.fromEntries(columns.flatMap(({ lanes }) => lanes.map(([lane]) => [lane, null])))
  return (
    <div class="stack">
      <div class="toolbar">
        <Search value={search ?? ""} linkTo={(words) => here({ ...firstPages, search: words || null })} />
        {(goal.agents.length > 1 || agent !== null) && (
          <nav class="choice" aria-label="Agent">
            {agents.map(([value, text]) => (
              <a key={text} href={link(goalId, "board", { agent: value, search })} aria-current={value === agent}>
                {text}
              </a>
            ))}
          </nav>
        )}
        <button type="button" class="primary" onClick={() => setAdding(true)}>
          <Icon name="plus" /> Add todo
        </button>
      </div>
      <Await query={todos}>
        {(board) =>
          board.lanes.every(({ total }) => total === 0) ? (
            <Empty icon="grid" title="The list is empty">
              <p>Add a todo, or bring in a Markdown checklist. With no list, the agent plans one itself.</p>
              <Command line="loopx todo import PLAN.md" />
            </Empty>
          ) : (
            <div class="board">
              {columns.map((column) => (
                <Pile key={column.title} column={column} {...{ goal, query, board, filter, held }} />
              ))}
            </div>
          )
        }
      </Await>
      {adding && <NewTodo goal={goal} onClose={() => setAdding(false)} />}
    </div>
  )
}
