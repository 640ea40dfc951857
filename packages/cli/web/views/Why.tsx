/** Why the goal runs or waits: the explanation, and each machine's diagram with its current state lit. */
import type { Citation, Explain } from "@loopx/interpreter"
import type { VNode } from "preact"
import type { Diagram as Machine } from "../../src/http/bodies.ts"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Diagram } from "../parts/Diagram.tsx"
import { Await, Choice, Command, Message, Section } from "../parts/basics.tsx"
import { type Route, here } from "../route.ts"
import { sentence, shortId, spaced, stateName } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

export const Rules = ({ rules }: { readonly rules: ReadonlyArray<Citation> }): VNode => (
  <ul class="rules">
    {rules.map(({ machine, rule, observation }) => (
      <li>
        <strong>{`${sentence(machine)}: ${spaced(rule)}`}</strong>
        <span class="muted">
          <Message text={observation} />
        </span>
      </li>
    ))}
  </ul>
)

const Reasons = ({ why }: { readonly why: Explain.Explanation }): VNode => (
  <div class="card why">
    <div class="stack">
      <p class="question">
        <Message text={why.summary} />
      </p>
      <ul class="facts">
        {why.facts.map((fact) => (
          <li>
            <Message text={fact} />
          </li>
        ))}
      </ul>
      {why.next_command && <Command line={why.next_command} />}
    </div>
    <div class="stack">
      <h3>The rules that decided</h3>
      <Rules rules={why.rules} />
    </div>
  </div>
)

const Machines = ({
  states,
  query,
}: Pick<Route, "query"> & { readonly states: Explain.MachineStates["machines"] }): VNode => {
  const chosen = states.find((row) => row.machine === query.get("machine"))?.machine ?? "quota"
  const all = useQuery<{ readonly machines: ReadonlyArray<Machine> }>("/machines", { version: 0 })
  const machine = all.data?.machines.find(({ name }) => name === chosen)
  const now = states.find((row) => row.machine === chosen)
  return (
    <div class="card machines">
      <div class="machine-list" role="group" aria-label="Machine">
        {states.map(({ machine: name, state }) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === chosen}
            onClick={() => location.replace(here({ machine: name }))}
          >
            {sentence(name)}
            <span class="muted clip">{state === null ? "not in use" : stateName(state)}</span>
          </button>
        ))}
      </div>
      <Await query={{ ...all, data: machine }}>
        {(shown) => (
          <figure>
            <figcaption>
              <p class="muted">
                <Message text={shown.summary} />
              </p>
              {now?.state && (
                <p>
                  <strong>{sentence(stateName(now.state))}</strong>
                  {now.subject && ` (${shortId(now.subject)})`}:{" "}
                  <Message text={shown.states.find(({ name }) => name === now.state)?.meaning ?? ""} />
                </p>
              )}
            </figcaption>
            <Diagram key={shown.name} machine={shown} current={now?.state ?? null} rule={now?.rule ?? null} />
          </figure>
        )}
      </Await>
    </div>
  )
}

export const Why = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const agents = goal.agents.map(({ agent_id }) => [agent_id, agent_id] as const)
  const agent_id = query.get("agent") ?? (agents.some(([id]) => id === "main") ? "main" : agents[0]?.[0])
  const why = useQuery<Explain.Explanation>(goalPath(goal.goal_id, "/explain", { agent_id }))
  const states = useQuery<Explain.MachineStates>(goalPath(goal.goal_id, "/machines", { agent_id }))
  const running = goal.running.some((turn) => turn.agent_id === agent_id)
  const ready = goal.agents.some((agent) => agent.agent_id === agent_id && agent.should_run)
  const title = running
    ? "Why is it running?"
    : ready
      ? "Why is it ready?"
      : goal.phase === "closed"
        ? "Why has it stopped?"
        : "Why is it waiting?"
  return (
    <>
      <Section
        title={title}
        aside={
          agents.length > 1 && (
            <Choice
              label="Agent"
              options={agents}
              value={agent_id}
              onChange={(agent) => location.replace(here({ agent }))}
            />
          )
        }
      >
        <Await query={why}>{(data) => <Reasons why={data} />}</Await>
      </Section>
      <Section title="Where each machine stands">
        <Await query={states}>{(data) => <Machines states={data.machines} query={query} />}</Await>
      </Section>
    </>
  )
}
