import type { LoopxError } from "@loopx/core"
import { Explain } from "@loopx/interpreter"
import { Effect, Option } from "effect"
import { Argument, Flag } from "effect/cli"
import { command, optional, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { badUsage } from "../shell/flags.ts"
import { callerFlags, withGoal } from "../shell/project.ts"
import { section } from "../views/status.ts"

const explanationText = ({ summary, facts, rules, next_command }: Explain.Explanation): string =>
  [
    summary,
    ...section(
      "Facts",
      facts.map((fact) => `  ${fact}`),
    ),
    ...section(
      "Rules",
      rules.length === 0
        ? []
        : [Output.table(rules.map((each) => [`  ${each.machine}/${each.rule}`, each.observation]))],
    ),
    ...section("Next", next_command === null ? [] : [`  $ ${next_command}`]),
  ].join("\n")

const statesText = ({ machines }: Explain.MachineStates): string =>
  Output.table([
    ["MACHINE", "STATE", "RULE", "ABOUT"],
    ...machines.map(({ machine, state, rule, subject }) => [machine, state ?? "-", rule ?? "-", subject ?? ""]),
  ])

export default command("explain", {
  description:
    "Say why: the rules that fired, the facts behind them, and the command that unblocks. It explains the current " +
    "decision, unless you name a todo or a turn.",
  examples: ["loopx explain", "loopx explain todo_003", "loopx explain turn_007", "loopx explain --machines"],
  flags: {
    id: Argument.String("id").pipe(
      Argument.withDescription("A todo or a turn; a bare number is a todo"),
      Argument.optional,
      Argument.map(Option.getOrUndefined),
    ),
    todoId: optional(Flag.String("todo-id"), "The todo, gate or monitor to explain"),
    turnId: optional(Flag.String("turn-id"), "The turn to explain"),
    machines: toggle("machines", "Show each machine's current state instead"),
    ...callerFlags,
  },
  run: ({
    id,
    todoId,
    turnId,
    machines,
    ...asking
  }): Effect.Effect<Explain.Explanation | Explain.MachineStates, LoopxError> => {
    if ([id, todoId, turnId, machines || undefined].filter((each) => each !== undefined).length > 1) {
      return badUsage("Several things are named.", "Give one todo, one turn or --machines.")
    }
    if (machines) return withGoal(asking, Explain.machines)
    const turn = id?.startsWith("turn") ? id : turnId
    const todo = id ?? todoId
    return withGoal(asking, (caller) =>
      turn !== undefined
        ? Explain.turn(caller, turn)
        : todo !== undefined
          ? Explain.todo(caller, todo)
          : Explain.decision(caller),
    )
  },
  text: (result) => ("machines" in result ? statesText(result) : explanationText(result)),
})
