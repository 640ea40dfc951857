/** Every goal at a glance, under whatever needs the owner. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { Badge, Command, Empty, Message, Meter, Section } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { count, money, phases } from "../words.ts"
import { Controls, Gap, type OfGoal, Troubles } from "./Controls.tsx"
import { NeedsYou } from "./NeedsYou.tsx"
import { Progress } from "./Overview.tsx"
import { byName } from "./Sidebar.tsx"

const Row = ({ goal }: OfGoal): VNode => {
  const { counts, quota, running, agents, next } = goal
  return (
    <li class="goal-row">
      <div class="goal-name">
        <a href={link(goal.goal_id)} class="clip">
          {goal.objective}
        </a>
        <p class="line">
          <Badge {...phases[goal.phase]} />
          <span class="muted clip">
            {running[0]?.text ??
              (next[0] && agents.some((agent) => agent.should_run) ? (
                `Next: ${next[0].text}`
              ) : (
                <Message text={agents[0]?.reason ?? ""} />
              ))}
          </span>
        </p>
      </div>
      <div class="figure">
        {counts.done + counts.open === 0 ? (
          <span class="muted">No todos yet</span>
        ) : (
          <span>
            {count(counts.done)} <span class="muted">of {count(counts.done + counts.open)} done</span>
          </span>
        )}
        <Progress goal={goal} />
      </div>
      <div class="figure">
        <span>
          {money(quota.cost_usd)} <span class="muted">of {money(quota.max_cost_usd)}</span>
        </span>
        <Meter used={quota.cost_usd} cap={quota.max_cost_usd} />
      </div>
      <Controls goal={goal} />
      <Gap goal={goal} />
      <Troubles goal={goal} />
    </li>
  )
}

export const Home = ({ goals }: Projections.Status): VNode => (
  <>
    <h1>All goals</h1>
    {goals.length === 0 ? (
      <Empty icon="grid" title="There is no goal yet">
        <p>Say what you want done, and it appears here.</p>
        <Command line='loopx connect --objective "Make the tests pass"' />
      </Empty>
    ) : (
      <>
        <NeedsYou goals={goals} named={true} />
        <Section title="Goals">
          <ul class="card rows">
            {byName(goals).map((goal) => (
              <Row key={goal.goal_id} goal={goal} />
            ))}
          </ul>
        </Section>
      </>
    )}
  </>
)
