import { InvalidInput, type Machine, Render } from "@loopx/core"
import { Effect } from "effect"
import { Argument } from "effect/cli"
import { machines } from "../machines.ts"
import { command, group, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"

const list = command("list", {
  description: "List the machines, with their states and rules.",
  examples: ["loopx machines list"],
  flags: {},
  run: () =>
    Effect.succeed({
      machines: machines.map(({ name, summary, states, rules }) => ({
        name,
        summary,
        states: Object.keys(states),
        rules: rules.map((rule) => rule.name),
      })),
    }),
  text: (result) =>
    Output.table([
      ["MACHINE", "STATES", "RULES", "WHAT IT DECIDES"],
      ...result.machines.map(({ name, states, rules, summary }) => [name, states.length, rules.length, summary]),
    ]),
})

const details = (machine: Machine.Description) => ({
  name: machine.name,
  summary: machine.summary,
  initial: machine.initial.state,
  states: Object.entries(machine.states).map(([name, meaning]) => ({ name, meaning })),
  rules: machine.rules.map(({ name, from = null, on, to = null, decision, because }) => ({
    name,
    from,
    on,
    to,
    decision,
    because,
  })),
  otherwise: { decision: machine.otherwise.decision, because: machine.otherwise.because },
  invariants: machine.invariants.map(({ name }) => name),
  mermaid: Render.mermaid(machine),
})

const describe = ({ name, summary, states, rules, otherwise, invariants }: ReturnType<typeof details>): string =>
  [
    `${name}: ${summary}`,
    `States\n${Output.table(states.map((state) => [`  ${state.name}`, state.meaning]))}`,
    [
      "Rules (the first that matches wins)",
      ...rules.map(
        (rule) =>
          `  ${rule.name}: on ${rule.on.join(", ")} in ${rule.from?.join(", ") ?? "any state"}, ${rule.decision}` +
          `${rule.to === null ? "" : ` and go to ${rule.to}`}\n      ${rule.because}`,
      ),
      `  otherwise: ${otherwise.decision}\n      ${otherwise.because}`,
    ].join("\n"),
    ...(invariants.length === 0 ? [] : [["Invariants", ...invariants].join("\n  ")]),
  ].join("\n\n")

const show = command("show", {
  description: "Show one machine's states, rules and invariants.",
  examples: ["loopx machines show release", "loopx machines show release --mermaid"],
  flags: {
    name: Argument.String("name").pipe(Argument.withDescription("A name from `loopx machines list`")),
    mermaid: toggle("mermaid", "Print only its diagram, in Mermaid"),
  },
  run: ({ name }) => {
    const machine = machines.find((candidate) => candidate.name === name)
    return machine
      ? Effect.succeed(details(machine))
      : Effect.fail(
          new InvalidInput({
            code: "unknown_machine",
            problem: `No machine is named "${name}".`,
            hint: `The machines are: ${machines.map((known) => known.name).join(", ")}.`,
          }),
        )
  },
  text: (machine, { mermaid }) => (mermaid ? machine.mermaid : describe(machine)),
})

export default group("machines", "Read the rule tables behind every decision.", [list, show])
