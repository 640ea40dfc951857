/** A machine, drawn from its rule table: an arrow for each rule, under the states that it leaves. No two cross. */
import type { VNode } from "preact"
import type { Diagram as Machine } from "../../src/http/bodies.ts"
import { spaced, stateName } from "../words.ts"
import { Message } from "./basics.tsx"

interface Props {
  readonly machine: Machine
  readonly current: string | null
  /** The rule that led to the current state. */
  readonly rule: string | null
}

export const Diagram = ({ machine, current, rule }: Props): VNode => {
  const box = (name: string): VNode => (
    <span
      class={name === current ? "state current" : "state"}
      title={machine.states.find((state) => state.name === name)?.meaning}
    >
      {stateName(name)}
    </span>
  )
  const fans = Map.groupBy(machine.rules, ({ from }) => String(from))
  return (
    <ul class="diagram" aria-label={`The ${machine.name} machine`}>
      {[...fans.values()].map((rules) => (
        <li>
          <div class="sources">{rules[0]?.from?.map(box) ?? <span class="state any">any state</span>}</div>
          <ul class="fan">
            {rules.map(({ name, to, because }) => (
              <li class={name === rule && to === current ? "taken" : undefined}>
                <span class="arrow">
                  <span class="label">{spaced(name)}</span>
                  <span class="because">
                    <Message text={because} />
                  </span>
                </span>
                {box(to)}
              </li>
            ))}
          </ul>
        </li>
      ))}
    </ul>
  )
}
