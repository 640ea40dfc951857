/** A goal's caps. What is typed goes to the server as it is, and is read as on the command line. */
import type { VNode } from "preact"
import { goalPath, patch } from "../api.ts"
import { useDraft } from "../drafts.ts"
import { Dialog, Field, Form, Submit, useAction } from "../parts/actions.tsx"
import { compact, count, duration, money, plural } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

/** In the largest unit that loses nothing. */
const exactly = (amount: number, units: Readonly<Record<string, number>>): string => {
  const [unit, size] = Object.entries(units).find(([, each]) => amount > 0 && amount % each === 0) ?? ["", 1]
  return `${amount / size}${unit}`
}

const timeUnits = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 }

export const Budget = (props: OfGoal & { readonly onClose: () => void; readonly onSaved?: () => void }): VNode => {
  const { goal_id, quota } = props.goal
  const draft = useDraft(`${goal_id}/budget`)
  const { error, run } = useAction()
  const time = quota.max_time_ms === null ? "" : exactly(quota.max_time_ms, timeUnits)
  const caps = [
    ["max_cost_usd", "Money, in dollars", String(quota.max_cost_usd), `${money(quota.cost_usd)} used.`],
    [
      "max_tokens",
      "Tokens",
      exactly(quota.max_tokens, { M: 1e6, k: 1000 }),
      `${compact(quota.tokens)} used. Such as 50M.`,
    ],
    ["max_time_ms", "Time", time, `${duration(quota.time_ms)} used. Such as 8h, or empty for no cap.`],
    [
      "allowed_slots",
      "Slots",
      String(quota.allowed_slots),
      `${count(quota.spent_slots)} used. A validated turn spends one.`,
    ],
  ] as const
  const discard = (): void => {
    draft.clear()
    props.onClose()
  }
  const saved = (): void => {
    discard()
    props.onSaved?.()
  }
  return (
    <Dialog title="Budget" onClose={props.onClose}>
      <Form onSubmit={() => run(() => patch(goalPath(goal_id), draft.fields), "Budget saved.", saved)}>
        <p class="muted">
          These caps hold for every stretch of {plural(quota.window_hours, "hour")}. Once one is reached, no turn
          begins.
        </p>
        {caps.map(([name, label, now, help], index) => (
          <Field
            key={name}
            label={label}
            help={draft.fields[name] === undefined ? help : `Not saved yet. It is ${now || "not capped"} now.`}
          >
            <input autoComplete="off" autoFocus={index === 0} {...draft.bind(name, now)} />
          </Field>
        ))}
        <Submit error={error} onCancel={discard}>
          Save
        </Submit>
      </Form>
    </Dialog>
  )
}
