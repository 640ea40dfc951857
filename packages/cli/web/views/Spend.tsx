/** Spend against the caps over time, validated apart from wasted. */
import type { Projections } from "@loopx/interpreter/internal"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Chart } from "../parts/Chart.tsx"
import { Await, Choice, Empty, Section } from "../parts/basics.tsx"
import { clock, compact, date, duration, exactClock, money } from "../words.ts"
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

const Charts = ({ spend, meter }: { readonly spend: Projections.Spend; readonly meter: Meter }): VNode => {
  const format = formats[meter]
  const steps = spend.points.map(({ at, step }) => ({ at, ...step[meter] }))
  const rolling = spend.points.map(({ at, window }) => ({ at, ...window[meter] }))
  const validated = steps.reduce((sum, point) => sum + point.validated, 0)
  const wasted = steps.reduce((sum, point) => sum + point.wasted, 0)
  const used = (rolling.at(-1)?.validated ?? 0) + (rolling.at(-1)?.wasted ?? 0)
  const cap = spend.caps[meter]
  if (validated + wasted + used === 0) {
    return (
      <Empty icon="gauge" title="Nothing was spent in this time">
        <p>Every turn counts here once it ends, whether it delivered or not.</p>
      </Empty>
    )
  }
  const share = (part: number): string => `${Math.round((100 * part) / (validated + wasted || 1))}%`
  const when = spend.step_ms < 60_000 ? exactClock : spend.step_ms > 3_600_000 ? date : clock
  const window = duration(spend.window_hours * 3_600_000)
  return (
    <>
      <dl class="card figures three">
        <div>
          <dt>
            <span class="swatch validated" /> Validated
          </dt>
          <dd>
            <b>{format(validated)}</b> {share(validated)}
          </dd>
        </div>
        <div>
          <dt>
            <span class="swatch wasted" /> Wasted
          </dt>
          <dd>
            <b>{format(wasted)}</b> {share(wasted)}
          </dd>
        </div>
        <div>
          <dt>Budget left</dt>
          <dd>
            <b>{cap === null ? "No cap" : format(Math.max(0, cap - used))}</b>
          </dd>
        </div>
      </dl>
      <Section title="Against the cap" aside={<span class="muted">The total of the {window} before each moment</span>}>
        <Chart
          shape="area"
          label={`The total over a rolling ${window}`}
          points={rolling}
          cap={cap}
          format={format}
          when={when}
        />
      </Section>
      <Section title="As it was spent" aside={<span class="muted">A bar for each {duration(spend.step_ms)}</span>}>
        <Chart shape="bars" label="What was spent in each step" points={steps} cap={null} format={format} when={when} />
      </Section>
    </>
  )
}

export const Spend = ({ goal }: OfGoal): VNode => {
  const [meter, setMeter] = useState<Meter>("cost_usd")
  const [hours, setHours] = useState("")
  const spend = useQuery<Projections.Spend>(goalPath(goal.goal_id, "/spend", { hours: hours || undefined }))
  return (
    <>
      <div class="toolbar">
        <Choice label="Meter" options={meters} value={meter} onChange={setMeter} />
        <Choice label="Range" options={ranges} value={hours} onChange={setHours} />
      </div>
      <Await query={spend}>{(data) => <Charts spend={data} meter={meter} />}</Await>
    </>
  )
}
