/** One question: all that it holds, and the three answers. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useId, useState } from "preact/hooks"
import type { Questions } from "../../src/http/bodies.ts"
import { goalPath, post } from "../api.ts"
import { useDraft } from "../drafts.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Field, Form, useAction, useResting } from "../parts/actions.tsx"
import { Badge, Fold, Message, Output, Prose, Time } from "../parts/basics.tsx"
import { link, todoLink, turnLink } from "../route.ts"
import { condition, deferredQuestion, plural, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

export interface Card extends OfGoal {
  /** Whether it has to say which goal it is from. */
  readonly named: boolean
  /** It no longer waits, and is still on the page. */
  readonly gone: boolean
  /** It came while the page was open. */
  readonly isNew: boolean
  /** The owner has dealt with it here, so it may leave the page. */
  readonly onSettled: () => void
}

interface Asked {
  readonly question: Projections.Question
}

export const draftOf = ({ goal_id, gate }: Projections.Question): string =>
  `${goal_id}/answer/${gate.todo_id}/${gate.created_at}`

export const Origin = ({ goal, named }: Card): VNode | null =>
  named ? (
    <a class="clip origin" href={link(goal.goal_id)}>
      {goal.objective}
    </a>
  ) : null

const Holds = ({ goal, question }: OfGoal & Asked): VNode => {
  const [all, setAll] = useState(false)
  const full = useQuery<Questions>(
    all ? goalPath(goal.goal_id, "/gates", { todo_id: question.gate.todo_id }) : undefined,
  )
  const { holds, behind, more, holds_agents: agents } = full.data?.gates[0] ?? question
  const todos = [...holds, ...behind]
  const shown = all ? todos : todos.slice(0, 4)
  return (
    <div class="holds">
      <span class="muted">Holds up</span>
      <ul>
        {agents.length === goal.agents.length ? (
          <li>
            <a href={link(goal.goal_id, "board")}>All work on this goal: {plural(goal.counts.open, "todo")}</a>
          </li>
        ) : (
          agents.map((agent) => <li key={agent}>All work of agent {agent}</li>)
        )}
        {agents.length + todos.length === 0 && <li>Nothing that is on the list now</li>}
        {shown.map(({ todo_id, text }, index) => (
          <li key={todo_id} class="clip">
            {index >= holds.length && <span class="muted">then </span>}
            <a href={todoLink(goal.goal_id, todo_id)}>
              <span class="id">{shortId(todo_id)}</span> {text}
            </a>
          </li>
        ))}
        {shown.length < todos.length && (
          <li>
            <button type="button" class="plain" onClick={() => setAll(true)}>
              {more ? "Show all the others" : `Show ${plural(todos.length - shown.length, "other")}`}
            </button>
          </li>
        )}
      </ul>
    </div>
  )
}

const delays = [
  ["1h", "An hour"],
  ["4h", "4 hours"],
  ["1d", "A day"],
  ["7d", "A week"],
]

type Step = "reject" | "defer"

export const Ask = ({ question, ...card }: Card & Asked): VNode => {
  const { goal, gone, isNew, onSettled } = card
  const { gate, asking, turn_id } = question
  const draft = useDraft(draftOf(question))
  const id = useId()
  const [step, setStep] = useState<Step>()
  const { run, busy } = useAction({ loud: true })
  const resting = useResting(gate.text, { atFirst: isNew }) || gone
  const path = goalPath(goal.goal_id, `/gates/${gate.todo_id}`)
  const settle = (): void => {
    draft.clear()
    onSettled()
  }
  const decide = (verb: string, done: string, more: object = {}): void =>
    run(() => post(`${path}/${verb}`, { answer: draft.text("answer"), ...more }), done, settle)
  const approve = (): void => decide("approve", "Approved.")
  const reject = (): void => decide("reject", "Rejected.", { instead: draft.text("instead") })
  const leaveStep = (): void => {
    document.getElementById(`${id}-${step}`)?.focus()
    setStep(undefined)
  }
  const defer = (delay: string | undefined): void => {
    const kept = draft.text("answer") ? ", and your answer is kept here until you send it" : ""
    run(
      () => post(`${path}/defer`, { resume_when: `resume_at:${delay}` }),
      `Deferred. Its work stays on hold${kept}.`,
      leaveStep,
    )
  }
  const opener = (name: Step, text: string): VNode => (
    <button
      type="button"
      id={`${id}-${name}`}
      aria-expanded={step === name}
      aria-disabled={resting}
      onClick={() => setStep(step === name ? undefined : name)}
    >
      {text}
    </button>
  )
  return (
    <article
      class={`card ask ${asking && !gone ? "" : "resting"}`}
      aria-label={`Question ${shortId(gate.todo_id)}`}
      onKeyDown={({ key }) => key === "Escape" && step && leaveStep()}
    >
      <p class="meta">
        <Origin {...card} />
        {gone && !busy ? (
          <>
            <span role="status">It was settled elsewhere.{draft.text("answer") && " Your text was not sent."}</span>
            <button type="button" class="plain" onClick={settle}>
              Dismiss
            </button>
          </>
        ) : (
          <span>
            {gate.created_by ? `${gate.created_by} asked` : "Asked"} <Time at={gate.created_at} />
          </span>
        )}
        {gate.decision_scope && <code>{gate.decision_scope}</code>}
        {!asking && <Badge {...deferredQuestion} />}
        {!asking && gate.resume_when && <span>{condition(gate.resume_when)}</span>}
        {turn_id && <a href={turnLink(goal.goal_id, turn_id)}>Read the change</a>}
      </p>
      <p class="question">
        {gate.topic === "command" ? gate.text : gate.topic ? <Message text={gate.text} /> : <Prose text={gate.text} />}
      </p>
      <Holds goal={goal} question={question} />
      {gate.context && (
        <Fold title="Details">
          <Output atEnd={gate.topic === "blocked" || gate.topic === "red_check"}>{gate.context}</Output>
        </Fold>
      )}
      <Form class="answer" onSubmit={() => resting || (step === "reject" ? reject() : step || approve())}>
        <textarea
          rows={1}
          aria-label="Answer"
          placeholder="An answer for the agent (optional)"
          {...draft.bind("answer")}
        />
        <div class="buttons">
          <button type="button" class="primary" aria-disabled={resting} onClick={approve}>
            <Icon name="check" /> Approve
          </button>
          {opener("reject", "Reject")}
          {opener("defer", "Defer")}
        </div>
      </Form>
      <p class="muted small">
        <Message text={question.rejecting} />
      </p>
      {step === "reject" && (
        <Form class="step" onSubmit={reject}>
          <Field label="Anything to do instead?">
            <input placeholder="Another todo (optional)" {...draft.bind("instead")} />
          </Field>
          <button class="danger" aria-disabled={resting}>
            Confirm rejection
          </button>
        </Form>
      )}
      {step === "defer" && (
        <div class="step buttons" role="group" aria-label="Ask again in">
          <span class="muted">Ask again in</span>
          {delays.map(([delay, text]) => (
            <button key={delay} type="button" aria-disabled={resting} onClick={() => defer(delay)}>
              {text}
            </button>
          ))}
        </div>
      )}
    </article>
  )
}
