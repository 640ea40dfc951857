/** The morning's review: the delivered work, what needs reading first, and landing it. */
import type { Landing } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Badge, Empty, Message, Section } from "../parts/basics.tsx"
import { link, todoLink, turnLink } from "../route.ts"
import { count, money, plural, shortId } from "../words.ts"
import { Assurance } from "./Assurance.tsx"
import { Changes, Size } from "./Changes.tsx"
import type { OfGoal } from "./Controls.tsx"
import { Land } from "./Land.tsx"
import { Rollback, SendBack } from "./Undo.tsx"

const Delivery = ({
  goal,
  work,
  atFirst,
}: OfGoal & { readonly work: Landing.Delivered; readonly atFirst: boolean }): VNode => {
  const [open, setOpen] = useState(atFirst)
  const { todo_id, turn_id, diff, concerns, attempts } = work
  const goalId = goal.goal_id
  return (
    <article class="card padded stack delivery" aria-label={`Delivery ${shortId(todo_id)}`}>
      <div class="line top wraps">
        <h3 class="question grow">
          <a href={todoLink(goalId, todo_id)}>
            <span class="id">{shortId(todo_id)}</span> {work.text}
          </a>
        </h3>
        <p class="meta">
          {work.landed && <Badge text="Landed" tone="good" />}
          {turn_id && <a href={turnLink(goalId, turn_id)}>Transcript</a>}
          <a href={link(goalId, "turns", { todo: todo_id })}>{plural(attempts, "attempt")}</a>
          <span>{money(work.cost_usd)}</span>
        </p>
      </div>
      <Assurance {...work} cautions={work.cautions.slice(concerns.length)} />
      <div class="toolbar">
        <button
          type="button"
          class="quiet opens"
          aria-expanded={open}
          disabled={!turn_id}
          onClick={() => setOpen(!open)}
        >
          <Icon name="chevron" /> Changes {diff && <Size diff={diff} />}
        </button>
        <div class="buttons">
          {open && turn_id && <Rollback goal={goal} turnId={turn_id} />}
          <SendBack goal={goal} todoId={todo_id} />
        </div>
      </div>
      {open && turn_id && diff?.files !== 0 && <Changes goalId={goalId} turnId={turn_id} />}
    </article>
  )
}

const atOnce = 20

const Group = <A,>(props: {
  readonly title: string
  readonly items: ReadonlyArray<A>
  readonly children: (items: ReadonlyArray<A>) => VNode | ReadonlyArray<VNode>
}): VNode | null => {
  const [shown, setShown] = useState(atOnce)
  const { title, items } = props
  return items.length === 0 ? null : (
    <Section title={title} aside={<span class="id">{count(items.length)}</span>}>
      <div class="stack">
        {props.children(items.slice(0, shown))}
        {items.length > shown && (
          <button type="button" onClick={() => setShown(shown * 3)}>
            Show more
          </button>
        )}
      </div>
    </Section>
  )
}

const Rest = ({
  goal,
  title,
  todos,
}: OfGoal & { readonly title: string; readonly todos: Landing.Summary["open"] }): VNode => (
  <Group title={title} items={todos}>
    {(shown) => (
      <ul class="card rows">
        {shown.map(({ todo_id, text, reason }) => (
          <li key={todo_id}>
            <a class="row wraps" href={todoLink(goal.goal_id, todo_id)}>
              <span class="grow">
                <span class="id">{shortId(todo_id)}</span> {text}
              </span>
              {reason && (
                <span class="muted">
                  <Message text={reason} />
                </span>
              )}
            </a>
          </li>
        ))}
      </ul>
    )}
  </Group>
)

const Work = ({ goal, summary }: OfGoal & { readonly summary: Landing.Summary }): VNode => {
  const { delivered, read_first, questions, usage } = summary
  const byId = new Map(delivered.map((work) => [work.todo_id, work]))
  const flagged = new Set(read_first.flatMap((id) => byId.get(id) ?? []))
  const groups = [
    ["Read first", [...flagged]],
    [flagged.size > 0 ? "Also delivered" : "Delivered", delivered.filter((work) => !work.landed && !flagged.has(work))],
    ["Landed already", delivered.filter((work) => work.landed)],
  ] as const
  const top = groups[0][1][0] ?? groups[1][1][0]
  return (
    <>
      <div class="card padded toolbar">
        <div>
          <p class="question">
            {plural(delivered.length, "todo")} delivered for {money(usage.cost_usd)}
            {flagged.size > 0 && `, ${count(flagged.size)} to read first`}
          </p>
          <p class="meta">
            {summary.branch && (
              <span>
                {plural(summary.branch.ahead, "commit")} to land on <code>{summary.branch.base}</code>
              </span>
            )}
            <span>{plural(summary.turns, "turn")}</span>
            {summary.open.length > 0 && <span>{plural(summary.open.length, "todo")} left</span>}
            {questions.length > 0 && <a href={link(goal.goal_id)}>{plural(questions.length, "open question")}</a>}
          </p>
        </div>
        <Land goal={goal} summary={summary} />
      </div>
      {delivered.length === 0 && (
        <Empty icon="done" title="Nothing is delivered yet">
          <p>Each finished todo appears here with its proof, its review and its changes.</p>
        </Empty>
      )}
      <Group title="Commits that no turn delivered" items={summary.other_commits}>
        {(shown) => (
          <ul class="card rows">
            {shown.map(({ commit, subject }) => (
              <li key={commit} class="row wraps">
                <code>{commit.slice(0, 7)}</code> {subject}
              </li>
            ))}
          </ul>
        )}
      </Group>
      {groups.map(([title, items], index) => (
        <Group key={index} title={title} items={items}>
          {(shown) =>
            shown.map((work) => (
              <Delivery key={work.turn_id ?? work.todo_id} goal={goal} work={work} atFirst={work === top} />
            ))
          }
        </Group>
      ))}
      <Rest goal={goal} title="Closed without work" todos={summary.closed_without_work} />
      <Rest goal={goal} title="Still to do" todos={summary.open} />
    </>
  )
}

export const Review = ({ goal }: OfGoal): VNode => (
  <Await query={useQuery<Landing.Summary>(goalPath(goal.goal_id, "/landing"), { version: goal.seq })}>
    {(summary) => <Work goal={goal} summary={summary} />}
  </Await>
)
