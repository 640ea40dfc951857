/** Pause, resume and the budget of one goal. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, patch, post } from "../api.ts"
import { Icon } from "../parts/Icon.tsx"
import { Dialog, Field, Form, Submit, type Values, useAction } from "../parts/actions.tsx"
import { Prose } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { compact, count, duration, money, plural } from "../words.ts"

export interface OfGoal {
  readonly goal: Projections.GoalStatus
}

const Budget = ({ goal, onClose }: OfGoal & { readonly onClose: () => void }): VNode => {
  const [quota] = useState(goal.quota)
  const { error, run } = useAction()
  const used = goal.quota
  const caps = (
    [
      { name: "max_cost_usd", unit: 1, label: "Money, in dollars", help: `${money(used.cost_usd)} used` },
      { name: "max_tokens", unit: 1e6, label: "Tokens, in millions", help: `${compact(used.tokens)} used` },
      { name: "max_time_ms", unit: 3_600_000, label: "Time, in hours", help: `${duration(used.time_ms)} used` },
      {
        name: "allowed_slots",
        unit: 1,
        label: "Slots",
        help: `${count(used.spent_slots)} used. A validated turn spends one.`,
      },
    ] as const
  ).flatMap((cap) => {
    const now = quota[cap.name]
    return now === null ? [] : [{ ...cap, shown: String(Number((now / cap.unit).toPrecision(8))) }]
  })
  const save = (value: Values): void => {
    const changed = caps
      .filter(({ name, shown }) => value(name) !== shown)
      .map(({ name, unit }) => [name, unit === 1 ? Number(value(name)) : Math.round(Number(value(name)) * unit)])
    run(() => patch(goalPath(goal.goal_id), Object.fromEntries(changed)), "Budget saved.", onClose)
  }
  return (
    <Dialog title="Budget" onClose={onClose}>
      <Form onSubmit={save}>
        <p class="muted">
          These caps hold for every stretch of {plural(quota.window_hours, "hour")}. Once one is reached, no turn
          begins.
        </p>
        {caps.map(({ name, label, help, shown }, index) => (
          <Field key={name} label={label} help={help}>
            <input
              name={name}
              type="number"
              min={0}
              step={name === "allowed_slots" ? 1 : "any"}
              required
              autoFocus={index === 0}
              defaultValue={shown}
            />
          </Field>
        ))}
        <Submit error={error} onCancel={onClose}>
          Save
        </Submit>
      </Form>
    </Dialog>
  )
}

export const Controls = ({ goal }: OfGoal): VNode => {
  const [editing, setEditing] = useState(false)
  const { run } = useAction({ loud: true })
  const halted = goal.agents.some(({ state }) => state === "paused" || state === "focus_wait")
  const toggle = (): void =>
    halted
      ? run(() => post(goalPath(goal.goal_id, "/resume")), "Resumed.")
      : run(() => post(goalPath(goal.goal_id, "/pause")), "Paused. No further turn begins.")
  return (
    <div class="buttons">
      {goal.phase !== "closed" && (
        <button type="button" onClick={toggle}>
          <Icon name={halted ? "play" : "pause"} /> <span>{halted ? "Resume" : "Pause"}</span>
        </button>
      )}
      <button type="button" onClick={() => setEditing(true)}>
        <Icon name="gauge" /> <span>Budget</span>
      </button>
      {editing && <Budget goal={goal} onClose={() => setEditing(false)} />}
    </div>
  )
}

export const Gap = ({ goal }: OfGoal): VNode | null =>
  goal.projection.state === "view" ? null : (
    <p class="notice warn" role="alert">
      <Icon name="alert" />
      <span>
        <strong>This view has a gap.</strong> <Prose text={goal.projection.reason} />{" "}
        <a href={link(goal.goal_id, "why")}>See how to mend it</a>
      </span>
    </p>
  )
