/** Pause, resume and the budget of one goal. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, patch, post } from "../api.ts"
import { Icon } from "../parts/Icon.tsx"
import { Dialog, Field, Form, type Values, useAction } from "../parts/actions.tsx"
import { Problem, Prose } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { compact, count, duration, money } from "../words.ts"

export interface OfGoal {
  readonly goal: Projections.GoalStatus
}

const Budget = ({ goal, onClose }: OfGoal & { readonly onClose: () => void }): VNode => {
  const [quota] = useState(goal.quota)
  const { error, run } = useAction()
  const caps = [
    ["max_cost_usd", "Money, in dollars", `${money(goal.quota.cost_usd)} used`],
    ["max_tokens", "Tokens", `${compact(goal.quota.tokens)} used`],
    ["allowed_slots", "Slots", `${count(goal.quota.spent_slots)} used. A validated turn spends one.`],
  ] as const
  const save = (value: Values): void => {
    const changed = caps
      .map(([name]) => [name, Number(value(name))] as const)
      .filter(([name, cap]) => cap !== quota[name])
    run(() => patch(goalPath(goal.goal_id), Object.fromEntries(changed)), "Budget saved.", onClose)
  }
  return (
    <Dialog title="Budget" onClose={onClose}>
      <Form onSubmit={save}>
        <p class="muted">For any {duration(quota.window_hours * 3_600_000)}. No turn begins once a cap is reached.</p>
        {caps.map(([name, label, help], index) => (
          <Field key={name} label={label} help={help}>
            <input
              name={name}
              type="number"
              min={0}
              step={index === 0 ? "any" : 1}
              required
              autoFocus={index === 0}
              defaultValue={String(quota[name])}
            />
          </Field>
        ))}
        <Problem error={error} />
        <div class="buttons end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button class="primary">Save</button>
        </div>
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
          <Icon name={halted ? "play" : "pause"} /> {halted ? "Resume" : "Pause"}
        </button>
      )}
      <button type="button" onClick={() => setEditing(true)}>
        <Icon name="gauge" /> Budget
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
