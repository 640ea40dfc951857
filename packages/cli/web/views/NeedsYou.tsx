/** Everything that waits for the owner, each with the means to settle it in place. */
import type { Projections, Todo } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import type { Question } from "../../src/http/bodies.ts"
import { goalPath, post } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Field, Form, useAction } from "../parts/actions.tsx"
import { Await, Command, Output, Prose, Section, Time } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { condition, count, plural, shortId } from "../words.ts"

interface Props {
  readonly goal: Projections.GoalStatus
  /** Whether each item has to say which goal it is from. */
  readonly named: boolean
}

export const needsOf = ({ counts, needs_you }: Projections.GoalStatus): number =>
  counts.questions + counts.reminders + needs_you.filter(({ kind }) => kind === "decision").length

/** The button that was pressed is about to go, and the keyboard should carry on from here. */
const keepFocus = (): void => document.querySelector<HTMLElement>(".needs")?.focus({ preventScroll: true })

/** The second half of a double click would land on the next question, which has moved up by then. */
const ignoreRepeat = (event: MouseEvent): void => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return
  event.stopPropagation()
  event.preventDefault()
}

const Origin = ({ goal, named }: Props): VNode | null =>
  named ? (
    <a class="clip" href={link(goal.goal_id)}>
      {goal.objective}
    </a>
  ) : null

const wideHold = (gate: Todo): string | undefined => {
  if (gate.global_gate) return "All work on this goal"
  return gate.blocks_agent === undefined ? undefined : `The work of agent ${gate.blocks_agent}`
}

const delays = [
  ["1h", "An hour"],
  ["4h", "4 hours"],
  ["1d", "A day"],
  ["7d", "A week"],
]

const Ask = ({ question: { gate, holds, asking }, ...props }: Props & { readonly question: Question }): VNode => {
  const goalId = props.goal.goal_id
  const [answer, setAnswer] = useState("")
  const [step, setStep] = useState<"reject" | "defer">()
  const { run } = useAction({ loud: true })
  const decide = (verb: string, done: string, body: object): void =>
    run(() => post(goalPath(goalId, `/gates/${gate.todo_id}/${verb}`), body), done, keepFocus)
  const toggle = (name: "reject" | "defer") => ({
    "aria-expanded": step === name,
    onClick: () => setStep(step === name ? undefined : name),
  })
  const wide = wideHold(gate)
  const dropped = gate.topic === "command" || gate.action_kind === "question" ? undefined : gate.unblocks_todo_id
  return (
    <article class={`card ask ${asking ? "" : "resting"}`} aria-label={`Question ${shortId(gate.todo_id)}`}>
      <p class="meta">
        <Origin {...props} />
        <span>
          {gate.created_by ? `${gate.created_by} asked` : "Asked"} <Time at={gate.created_at} />
        </span>
        {gate.decision_scope && <code>{gate.decision_scope}</code>}
        {!asking && gate.resume_when && <span>{condition(gate.resume_when)}</span>}
      </p>
      <p class="question">{gate.topic === "command" ? gate.text : <Prose text={gate.text} />}</p>
      {(wide !== undefined || holds.length > 0) && (
        <div class="holds">
          <span class="muted">Holds up</span>
          <ul>
            {wide && <li>{wide}</li>}
            {holds.map(({ todo_id, text }) => (
              <li key={todo_id} class="clip">
                <a href={link(goalId, "board", { todo: todo_id })}>
                  <span class="id">{shortId(todo_id)}</span> {text}
                </a>
              </li>
            ))}
          </ul>
        </div>
      )}
      {gate.context && (
        <details class="fold">
          <summary>
            <Icon name="chevron" /> Details
          </summary>
          <Output>{gate.context}</Output>
        </details>
      )}
      <div class="answer">
        <textarea
          rows={1}
          aria-label="Answer"
          placeholder="Add an answer for the agent (optional)"
          value={answer}
          onInput={(event) => setAnswer(event.currentTarget.value)}
        />
        <div class="buttons">
          <button type="button" class="primary" onClick={() => decide("approve", "Approved.", { answer })}>
            <Icon name="check" /> Approve
          </button>
          <button type="button" {...toggle("reject")}>
            Reject
          </button>
          <button type="button" {...toggle("defer")}>
            Defer
          </button>
        </div>
      </div>
      {step === "reject" && (
        <div class="step">
          <Form onSubmit={(value) => decide("reject", "Rejected.", { answer, instead: value("instead") })}>
            <Field label={`${dropped ? `Rejecting drops ${shortId(dropped)}. ` : ""}Anything to do instead?`}>
              <input name="instead" placeholder="Another todo (optional)" />
            </Field>
            <button class="danger">Confirm rejection</button>
          </Form>
        </div>
      )}
      {step === "defer" && (
        <div class="step buttons" role="group" aria-label="Ask again in">
          <span class="muted">Ask again in</span>
          {delays.map(([delay, text]) => (
            <button
              key={delay}
              type="button"
              onClick={() =>
                decide("defer", "Deferred. Its work stays on hold.", { resume_when: `resume_at:${delay}` })
              }
            >
              {text}
            </button>
          ))}
        </div>
      )}
    </article>
  )
}

const Chore = ({ need, ...props }: Props & { readonly need: Projections.GoalStatus["needs_you"][number] }): VNode => {
  const goalId = props.goal.goal_id
  const { run } = useAction({ loud: true })
  const complete = (): void => run(() => post(goalPath(goalId, `/todos/${need.todo_id}/complete`)), "Done.", keepFocus)
  return (
    <article class="card ask">
      <p class="meta">
        <Origin {...props} />
        <span>{need.todo_id === null ? "Nothing moves until you act" : "Only you can do this"}</span>
      </p>
      <div class="toolbar">
        <p class="question">
          <Prose text={need.text} />
        </p>
        <div class="buttons">
          {need.todo_id === null ? (
            <>
              {need.command && <Command line={need.command} />}
              <a href={link(goalId, "why")}>See why</a>
            </>
          ) : (
            <button type="button" onClick={complete}>
              <Icon name="check" /> Mark as done
            </button>
          )}
        </div>
      </div>
    </article>
  )
}

const atOnce = 10

const OfGoal = (props: Props): VNode => {
  const { goal } = props
  const gates = useQuery<{ readonly gates: ReadonlyArray<Question> }>(goalPath(goal.goal_id, "/gates"))
  const chores = goal.needs_you.filter(({ kind }) => kind !== "question")
  const asks = (questions: ReadonlyArray<Question>) =>
    questions.slice(0, atOnce).map((question) => <Ask key={question.gate.todo_id} question={question} {...props} />)
  return (
    <Await query={gates}>
      {(data) => {
        const asking = data.gates.filter((question) => question.asking)
        const deferred = data.gates.filter((question) => !question.asking)
        const unseen = needsOf(goal) - chores.length - Math.min(atOnce, goal.counts.questions)
        return (
          <>
            {asks(asking)}
            {chores.map((need) => (
              <Chore key={need.todo_id} need={need} {...props} />
            ))}
            {unseen > 0 && <p class="muted">{count(unseen)} more will follow as you settle these.</p>}
            {deferred.length > 0 && (
              <details class="fold">
                <summary>
                  <Icon name="chevron" /> {plural(deferred.length, "deferred question")}
                </summary>
                <div class="stack">{asks(deferred)}</div>
              </details>
            )}
          </>
        )
      }}
    </Await>
  )
}

export const NeedsYou = ({ goals, named }: Projections.Status & Pick<Props, "named">): VNode => {
  const total = goals.reduce((sum, goal) => sum + needsOf(goal), 0)
  return (
    <Section title="Needs you" aside={total > 0 && <span class="count warn">{count(total)}</span>}>
      <div class="needs stack" tabIndex={-1} onClickCapture={ignoreRepeat}>
        {total === 0 && (
          <p class="card all-clear">
            <Icon name="done" />
            <span>
              <strong>Nothing needs you.</strong> <span class="muted">Questions from agents appear here.</span>
            </span>
          </p>
        )}
        {goals.map((goal) => (!named || needsOf(goal) > 0) && <OfGoal key={goal.goal_id} goal={goal} named={named} />)}
      </div>
    </Section>
  )
}
