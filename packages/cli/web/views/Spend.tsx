/** What was spent: the totals, against the caps over time, and by todo. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Chart, totalOf } from "../parts/Chart.tsx"
import { Await, Choice, Empty, Meter as Bar, Section } from "../parts/basics.tsx"
import { type Route, here, link } from "../route.ts"
import { clock, compact, count, date, duration, exactClock, money, plural, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

type Meter = keyof Projections.Spend["caps"]

const meters = [
  ["cost_usd", "Money"],
  ["tokens", "Tokens"],
  ["time_ms", "Time"],
] as const
const ranges = [
  ["", "Recent"],
  ["24", "Day"],
  ["168", "Week"],
  ["720", "Month"],
] as const
const formats: Record<Meter, (amount: number) => string> = { cost_usd: money, tokens: compact, time_ms: duration }

interface Props {
  readonly spend: Projections.Spend
  readonly meter: Meter
}

const Totals = ({ spend: { totals, caps, window_hours }, meter }: Props): VNode => {
  const format = formats[meter]
  const cap = caps[meter]
  const spans = [
    [`Last ${duration(window_hours * 3_600_000)}`, totals.window[meter], cap === null ? "" : `of ${format(cap)}`],
    ["Today", totals.today[meter], ""],
    ["In all", totals.all[meter], ""],
  ] as const
  return (
    <dl class="card figures three">
      {spans.map(([name, split, of]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <b>{format(totalOf(split))}</b> {of}
            <span class="legend">
              <span>
                <span class="swatch validated" /> {format(split.validated)} validated
              </span>
              <span>
                <span class="swatch wasted" /> {format(split.wasted)} wasted
              </span>
              {(split.running ?? 0) > 0 && (
                <span>
                  <span class="swatch under-way" /> {format(split.running ?? 0)} running
                </span>
              )}
            </span>
          </dd>
        </div>
      ))}
    </dl>
  )
}

const Charts = ({ spend, meter }: Props): VNode => {
  const format = formats[meter]
  const steps = spend.points.map(({ at, step }) => ({ at, ...step[meter] }))
  const rolling = spend.points.map(({ at, window }) => ({ at, ...window[meter] }))
  if (rolling.every((point) => totalOf(point) === 0) && steps.every((point) => totalOf(point) === 0)) {
    return (
      <Empty icon="gauge" title="Nothing was spent in this time">
        <p>Every turn counts here, whether it delivered or not.</p>
      </Empty>
    )
  }
  const when = spend.step_ms < 60_000 ? exactClock : spend.step_ms > 3_600_000 ? date : clock
  const window = duration(spend.window_hours * 3_600_000)
  const inRange = format(steps.reduce((sum, point) => sum + totalOf(point), 0))
  return (
    <>
      <Section title="Against the cap" aside={<span class="muted">The total of the {window} before each moment</span>}>
        <Chart
          shape="area"
          label={`The total over a rolling ${window}`}
          points={rolling}
          cap={spend.caps[meter]}
          format={format}
          when={when}
        />
      </Section>
      <Section
        title="As it was spent"
        aside={
          <span class="muted">
            {inRange}, with a bar for each {duration(spend.step_ms)}
          </span>
        }
      >
        <Chart shape="bars" label="What was spent in each step" points={steps} cap={null} format={format} when={when} />
      </Section>
    </>
  )
}

const atOnce = 10

const ByTodo = ({ goal, meter }: OfGoal & Pick<Props, "meter">): VNode => {
  const [all, setAll] = useState(false)
  const [shown, setShown] = useState(atOnce)
  const path = goalPath(goal.goal_id, "/spend/todos", { turns: all ? goal.counts.turns : undefined })
  const query = useQuery<Projections.SpendByTodo>(path, { keep: true, ...(all && { version: goal.seq }) })
  const isPartial = query.data !== undefined && query.data.more
  const aside = isPartial && (
    <span class="muted">
      In the latest {plural(query.data?.turns ?? 0, "turn")}.{" "}
      <button type="button" class="plain" onClick={() => setAll(true)}>
        Count all {count(goal.counts.turns)}
      </button>
    </span>
  )
  return (
    <Section title="By todo" aside={aside}>
      <Await query={query}>
        {({ todos }) => {
          const ranked = todos.toSorted((a, b) => b[meter] - a[meter])
          return (
            <div class="stack">
              <ul class="card rows">
                {ranked.slice(0, shown).map((row) => (
                  <li key={row.todo_id}>
                    <a class="row by-todo" href={link(goal.goal_id, "turns", { todo: row.todo_id })}>
                      <span class="grow clip">
                        {row.todo_id && <span class="id">{shortId(row.todo_id)}</span>} {row.text ?? "Planning"}
                      </span>
                      <span class="id">{plural(row.turns, "turn")}</span>
                      <Bar used={row[meter]} cap={ranked[0]?.[meter] || 1} tone="accent" />
                      <span class="cost">{formats[meter](row[meter])}</span>
                    </a>
                  </li>
                ))}
              </ul>
              {ranked.length > shown && (
                <button type="button" onClick={() => setShown(shown * 10)}>
                  Show more
                </button>
              )}
            </div>
          )
        }}
      </Await>
    </Section>
  )
}

export const Spend = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const meter = meters.find(([name]) => name === query.get("meter"))?.[0] ?? "cost_usd"
  const hours = ranges.find(([value]) => value === query.get("hours"))?.[0] || undefined
  const path = goalPath(goal.goal_id, "/spend", { hours, midnight_ms: new Date().setHours(0, 0, 0, 0) })
  const spent = useQuery<Projections.Spend>(path, { keep: true })
  const choose = (name: string) => (value: string) => location.replace(here({ [name]: value || null }))
  return (
    <>
      <div class="toolbar">
        <Choice label="Meter" options={meters} value={meter} onChange={choose("meter")} />
        <Choice label="Range" options={ranges} value={hours ?? ""} onChange={choose("hours")} />
      </div>
      <Await query={spent}>
        {(spend) => (
          <>
            <Totals spend={spend} meter={meter} />
            <Charts spend={spend} meter={meter} />
          </>
        )}
      </Await>
      {goal.counts.turns > 0 && <ByTodo goal={goal} meter={meter} />}
    </>
  )
}
