/** What needs the owner, and what was done while they were away. */
import type { Grade, Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Badge, Command, Empty, Message, Meter, Section, Time } from "../parts/basics.tsx"
import { link, todoLink, turnLink } from "../route.ts"
import { compact, count, duration, grades, money, outcomes, plural, shortId } from "../words.ts"
import { Gap, type OfGoal, Troubles } from "./Controls.tsx"
import { NeedsYou } from "./NeedsYou.tsx"
import { Marks, titleOf } from "./Turns.tsx"

const byTrust: ReadonlyArray<Grade> = ["proven", "no_regression", "claimed", "owner"]

/** The finished share of the list, coloured by how far each part can be trusted. */
export const Progress = ({ goal }: OfGoal): VNode => (
  <span class="bar">
    {byTrust.map((grade) => {
      const share = goal.grades[grade] / (goal.counts.done + goal.counts.open)
      return share > 0 && <span key={grade} class={grades[grade].tone} style={{ width: `${share * 100}%` }} />
    })}
  </span>
)

const Figures = ({ goal }: OfGoal): VNode => {
  const { counts, quota } = goal
  const window = duration(quota.window_hours * 3_600_000)
  const earned = byTrust.filter((grade) => goal.grades[grade] > 0)
  const meters = [
    ["Money", quota.cost_usd, quota.max_cost_usd, money],
    ["Tokens", quota.tokens, quota.max_tokens, compact],
    ["Slots", quota.spent_slots, quota.allowed_slots, count],
  ] as const
  return (
    <dl class="card figures">
      <div>
        <dt>Todos done</dt>
        <dd>
          <b>{count(counts.done)}</b> {counts.done + counts.open > 0 && `of ${count(counts.done + counts.open)}`}
          <Progress goal={goal} />
          <span class="legend">
            {earned.map((grade) => (
              <span key={grade} title={grades[grade].meaning}>
                <span class={`dot ${grades[grade].tone}`} /> {count(goal.grades[grade])}{" "}
                {grades[grade].text.toLowerCase()}
              </span>
            ))}
          </span>
        </dd>
      </div>
      {meters.map(([name, used, cap, format]) => (
        <div key={name}>
          <dt>
            {name}, last {window}
          </dt>
          <dd>
            <b>{format(used)}</b> of {format(cap)}
            <Meter used={used} cap={cap} />
          </dd>
        </div>
      ))}
    </dl>
  )
}

const Now = ({ goal }: OfGoal): VNode => (
  <ul class="card rows">
    {goal.agents.map(({ agent_id, reason, should_run, next_command }) => {
      const turn = goal.running.find((running) => running.agent_id === agent_id)
      return (
        <li key={agent_id} class="agent">
          <p class="line">
            <span class={`dot ${turn ? "accent pulse" : "neutral"}`} />
            <strong class="grow clip">{agent_id}</strong>
            <span class="muted nowrap">
              {turn
                ? `${duration(Date.parse(goal.at) - Date.parse(turn.started_at))} · ${money(turn.usage.cost_usd)}`
                : should_run
                  ? "Ready, not running"
                  : "Idle"}
            </span>
          </p>
          {turn ? (
            <a href={turnLink(goal.goal_id, turn.turn_id)}>Watch: {titleOf({ ...turn, title: turn.text })}</a>
          ) : should_run && next_command ? (
            <Command line={next_command} />
          ) : (
            <p class="muted">
              <Message text={reason} />
            </p>
          )}
        </li>
      )
    })}
  </ul>
)

const Latest = ({ goal: { goal_id } }: OfGoal): VNode => (
  <Await query={useQuery<Projections.Timeline>(goalPath(goal_id, "/turns", { limit: 7 }))}>
    {({ turns }) =>
      turns.length === 0 ? (
        <Empty icon="clock" title="No turn has run yet">
          <p>Each turn appears here with its outcome and its cost.</p>
        </Empty>
      ) : (
        <ul class="card rows">
          {turns.map((turn) => (
            <li key={turn.turn_id}>
              <a class="row latest" href={turnLink(goal_id, turn.turn_id)}>
                <Badge {...outcomes[turn.outcome ?? "running"]} />
                <span class="grow clip">{titleOf(turn)}</span>
                <Marks turn={turn} />
                <span class="muted when">
                  <Time at={turn.settled_at ?? turn.started_at} />
                </span>
              </a>
            </li>
          ))}
        </ul>
      )
    }
  </Await>
)

const More = ({ href, text }: { readonly href: string; readonly text: string }): VNode => (
  <a class="more" href={href}>
    {text} <Icon name="chevron" />
  </a>
)

const ToRead = ({ goal: { goal_id, to_read } }: OfGoal): VNode | null =>
  to_read ? (
    <p class="notice warn">
      <Icon name="alert" />
      <span class="grow">Delivered work with concerns: {plural(to_read.count, "todo")}.</span>
      <a href={link(goal_id, "review")}>Read it first</a>
    </p>
  ) : null

export const Overview = ({ goal }: OfGoal): VNode => (
  <>
    <NeedsYou goals={[goal]} named={false} />
    <Gap goal={goal} />
    <Troubles goal={goal} />
    <ToRead goal={goal} />
    <Figures goal={goal} />
    <div class="columns">
      <Section title="Latest turns" aside={<More href={link(goal.goal_id, "turns")} text="All turns" />}>
        <Latest goal={goal} />
      </Section>
      <div class="stack loose">
        <Section title="Right now" aside={<More href={link(goal.goal_id, "why")} text="See why" />}>
          <Now goal={goal} />
        </Section>
        {goal.next.length > 0 && (
          <Section title="Up next" aside={<More href={link(goal.goal_id, "board")} text="All todos" />}>
            <ul class="card rows">
              {goal.next.slice(0, 4).map(({ todo_id, text, after }) => (
                <li key={todo_id}>
                  <a class="row" href={todoLink(goal.goal_id, todo_id)}>
                    <span class="id">{shortId(todo_id)}</span>
                    <span class="grow clip">{text}</span>
                    {after && <span class="id">after {shortId(after)}</span>}
                  </a>
                </li>
              ))}
            </ul>
          </Section>
        )}
      </div>
    </div>
  </>
)
