/** Pause, resume and the budget of one goal. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, post } from "../api.ts"
import { Icon } from "../parts/Icon.tsx"
import { useAction, useResting } from "../parts/actions.tsx"
import { Message, Notice } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { Budget } from "./Budget.tsx"

export interface OfGoal {
  readonly goal: Projections.GoalStatus
}

export const Controls = ({ goal }: OfGoal): VNode => {
  const [editing, setEditing] = useState(false)
  const { run } = useAction({ loud: true })
  const halted = goal.agents.some(({ state }) => state === "paused" || state === "focus_wait")
  const resting = useResting(halted)
  const toggle = (): void =>
    halted
      ? run(() => post(goalPath(goal.goal_id, "/resume")), "Resumed.")
      : run(() => post(goalPath(goal.goal_id, "/pause")), "Paused. No further turn begins.")
  return (
    <div class="buttons">
      {goal.phase !== "closed" && (
        <button type="button" aria-disabled={resting} onClick={toggle}>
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

/** A host's limit or outage, which passes by itself. The others are under "Needs you". */
export const Troubles = ({ goal }: OfGoal): VNode => (
  <>
    {goal.troubles?.map(
      ({ text, needs_owner }) =>
        !needs_owner && (
          <Notice tone="warn">
            <Message text={text} />
          </Notice>
        ),
    )}
  </>
)

export const Gap = ({ goal }: OfGoal): VNode | null =>
  goal.projection.state === "view" ? null : (
    <Notice tone="warn">
      <strong>This view has a gap.</strong> <Message text={goal.projection.reason} />{" "}
      <a href={link(goal.goal_id, "why")}>See how to mend it</a>
    </Notice>
  )
