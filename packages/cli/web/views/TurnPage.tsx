/** One turn: what came of it, what backs that, its changes, its prompt and its transcript. */
import type { Transcripts, Turn } from "@loopx/interpreter"
import type { VNode } from "preact"
import type { TurnInFull } from "../../src/http/bodies.ts"
import { goalPath, post } from "../api.ts"
import { useFollowed, useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { useAction } from "../parts/actions.tsx"
import { Await, Badge, Fold, Message, Output, Section, Time } from "../parts/basics.tsx"
import { link, todoLink, turnLink } from "../route.ts"
import { checkLabel, compact, duration, interventions, money, outcomes, shortId } from "../words.ts"
import { Assurance } from "./Assurance.tsx"
import { Changes, Size } from "./Changes.tsx"
import type { OfGoal } from "./Controls.tsx"
import { Transcript } from "./Transcript.tsx"
import { titleOf } from "./Turns.tsx"
import { Rollback, SendBack } from "./Undo.tsx"
import { Rules } from "./Why.tsx"

interface Props extends OfGoal {
  readonly turn: typeof TurnInFull.Type
}

const Stop = ({ goal }: OfGoal): VNode => {
  const { run } = useAction({ loud: true })
  const stop = (): void =>
    run(() => post(goalPath(goal.goal_id, "/stop")), "Stopping the run. The turn does not count as an attempt.")
  return (
    <button type="button" class="danger" onClick={stop}>
      <Icon name="stop" /> {goal.running.length > 1 ? `Stop all ${goal.running.length} turns` : "Stop"}
    </button>
  )
}

const Summary = ({ goal, turn }: Props): VNode => {
  const { todo_id, turn_id, outcome } = turn
  const usage = turn.usage ?? goal.running.find((running) => running.turn_id === turn_id)?.usage
  const editedTests = turn.concerns ? undefined : turn.edited_tests
  return (
    <div class="card padded stack">
      <div class="line top wraps">
        <h2 class="question grow">
          <span class="muted">Turn {turn.number}</span> {titleOf(turn)}
        </h2>
        {turn.rolled_back && <Badge text="Rolled back" tone="neutral" />}
        <Badge {...outcomes[outcome ?? "running"]} />
      </div>
      <p class="meta">
        {todo_id && <a href={todoLink(goal.goal_id, todo_id)}>Todo {shortId(todo_id)}</a>}
        <span>{turn.host ? `${turn.agent_id} on ${turn.host}` : turn.agent_id}</span>
        <Time at={turn.started_at} />
        <span>{duration(Date.parse(turn.settled_at ?? goal.at) - Date.parse(turn.started_at))}</span>
        {usage && <span>{money(usage.cost_usd)}</span>}
        {usage && <span>{compact(usage.input_tokens + usage.output_tokens)} tokens</span>}
        {turn.commit && <code>{turn.commit.slice(0, 8)}</code>}
      </p>
      {turn.summary && (
        <p class="said">
          <Message text={turn.summary} />
        </p>
      )}
      <Assurance
        {...turn}
        note={turn.claim?.note ?? turn.progress ?? turn.blocker}
        cautions={[
          ...(editedTests ? [`Existing tests were edited: ${editedTests.join(", ")}.`] : []),
          ...(turn.notices ?? []),
        ]}
      />
      {turn.interventions?.map(({ kind, finding }) => (
        <p>
          <Badge {...interventions[kind]} /> <Message text={finding} />
        </p>
      ))}
      <div class="buttons">
        {outcome === undefined && <Stop goal={goal} />}
        {outcome === "delivered" && todo_id && !turn.rolled_back && <SendBack goal={goal} todoId={todo_id} />}
        {outcome && !turn.rolled_back && <Rollback goal={goal} turnId={turn_id} />}
      </div>
    </div>
  )
}

const Checks = ({ checks }: { readonly checks: NonNullable<Turn["checks"]> }): VNode => (
  <Section title="Checks">
    <ul class="card rows">
      {checks.map((check) => (
        <li class="check">
          <p class="line">
            <Badge {...checkLabel(check)} />
            <span class="mono grow">{check.command}</span>
            <span class="muted nowrap">{duration(check.duration_ms)}</span>
          </p>
          {check.output.trim() !== "" && <Output atEnd>{check.output.trimEnd()}</Output>}
        </li>
      ))}
    </ul>
  </Section>
)

const Details = ({ goal, turn }: Props): VNode => {
  const { turn_id, number, diff, checks } = turn
  const goalId = goal.goal_id
  const live = turn.outcome === undefined
  const transcript = useFollowed<Transcripts.Entry>(goalPath(goalId, `/turns/${turn_id}/transcript`), live)
  const prompt = transcript.data?.find((entry) => entry.type === "prompt")
  return (
    <>
      <nav class="toolbar neighbours" aria-label="Other turns" data-repeats>
        <a class="more back grow" href={link(goalId, "turns")}>
          <Icon name="chevron" /> All turns
        </a>
        {number > 1 && <a href={turnLink(goalId, String(number - 1))}>Turn {number - 1}</a>}
        {number < goal.counts.turns && <a href={turnLink(goalId, String(number + 1))}>Turn {number + 1}</a>}
      </nav>
      <Summary goal={goal} turn={turn} />
      {checks && checks.length > 0 && <Checks checks={checks} />}
      {diff && diff.files > 0 && (
        <Section title="Changes" aside={<Size diff={diff} />}>
          <Changes goalId={goalId} turnId={turn_id} />
        </Section>
      )}
      <Section title="Transcript">
        <div class="stack tight">
          {prompt && (
            <Fold title="Prompt">
              <Output>{prompt.text}</Output>
            </Fold>
          )}
          <Transcript query={transcript} live={live} output={turn.output} />
        </div>
      </Section>
      <Fold title="The rules that judged it">
        <Rules rules={turn.rules} />
      </Fold>
    </>
  )
}

export const TurnPage = ({ goal, turnId }: OfGoal & { readonly turnId: string }): VNode => (
  <Await query={useQuery<Props["turn"]>(goalPath(goal.goal_id, `/turns/${encodeURIComponent(turnId)}`))}>
    {(turn) => <Details key={turn.turn_id} goal={goal} turn={turn} />}
  </Await>
)
