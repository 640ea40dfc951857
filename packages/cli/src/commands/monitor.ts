import { Text } from "@loopx/core"
import { Monitors } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { claimedByFlag, needFlags, priorityFlag, resumeWhenFlag, todoFlag, todoIdOf } from "../control/todoFlags.ts"
import { nextStep, todoLine } from "../control/todos.ts"
import { indent, lines, moment, spaced } from "../control/words.ts"
import { command, group, toggle } from "../shell/command.ts"
import { flagOrWord, given, missing, required, spelledFlag, textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import { callerFlags, withGoal, withWorkspace, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const add = write("add", {
  description:
    "Watch something outside. loopx runs the command itself, for free, and only a change in its output or exit " +
    "status wakes an agent. Without a command, an agent is called to look.",
  examples: [
    'loopx monitor add "CI on main" --cadence 5m --command "gh run list -b main -L 1 --json conclusion"',
    'loopx monitor add "Replies to the RFC" --cadence daily --expires-at "in 14 days"',
  ],
  flags: {
    text: flagOrWord("text", "TEXT", "What is watched"),
    spelled: {
      cadenceMs: spelledFlag("cadence", "DURATION", Spelling.duration, "The time between polls"),
      nextDueAt: spelledFlag("next-due-at", "TIME", Spelling.instant, "The first poll (default: now)"),
      expiresAt: spelledFlag("expires-at", "TIME", Spelling.instant, "When it ends by itself"),
      maxNoChangeBeforeReplan: spelledFlag(
        "max-no-change-before-replan",
        "N",
        Spelling.count,
        "Unchanged polls before an agent with a vision replans (default 5)",
      ),
      priority: priorityFlag,
    },
    plain: {
      command: textFlag("command", "CMD", "What loopx runs to poll it"),
      onChange: textFlag("on-change", "TEXT", "The todo that each change opens"),
      watchOnly: toggle("watch-only", "It wakes nobody, and does not keep the goal open"),
      targetKey: textFlag("target-key", "KEY", "A name for what is watched"),
      resumeWhen: resumeWhenFlag,
      claimedBy: claimedByFlag,
      ...needFlags,
    },
    ...writeFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const text = yield* required(input.text, 'Say what is watched: loopx monitor add "CI on main" --cadence 5m')
      const { cadenceMs, ...spelled } = yield* Effect.all(input.spelled)
      if (cadenceMs === undefined) return yield* missing("cadence", "Say how often to look, such as 5m or daily.")
      return yield* withGoal(input, (caller) => Monitors.add(caller, { ...input.plain, ...spelled, text, cadenceMs }))
    }),
  text: (todo) =>
    lines(
      todoLine(todo),
      nextStep(todo) ??
        (todo.monitor?.command
          ? `\`loopx run\` polls it. To try it now: loopx monitor poll ${todo.todo_id}`
          : "It has no command, so each poll takes an agent's turn."),
    ),
})

const list = command("list", {
  description: "List the monitors that have not ended. `todo complete` ends one.",
  examples: ["loopx monitor list"],
  flags: callerFlags,
  run: (input) => Effect.map(withGoal(input, Monitors.list), (monitors) => ({ monitors })),
  text: ({ monitors }) =>
    monitors.length === 0
      ? "No monitors. Add one: loopx monitor add TEXT --cadence 5m --command CMD"
      : Output.table([
          ["MONITOR", "STATE", "EVERY", "NEXT", "WATCHES", "LAST RESULT"],
          ...monitors.map(({ todo_id, state, text, monitor }) => [
            todo_id,
            spaced(state),
            monitor ? Spelling.formatDuration(monitor.cadence_ms) : "",
            monitor ? moment(monitor.next_due_at) : "",
            Text.oneLine(text, 40),
            Text.oneLine(monitor?.last_result ?? "", 40),
          ]),
        ]),
})

const poll = write("poll", {
  description:
    "Run the commands of the monitors that are due, or of one now, or say what you saw. A poll spends nothing.",
  examples: ["loopx monitor poll", 'loopx monitor poll --todo-id todo_005 --result "2 approvals, no objections"'],
  flags: {
    ...todoFlag,
    result: textFlag("result", "TEXT", "What you saw. It is a change if it differs from the last result"),
    material: toggle("material-change", "With --result: it is a change in any case"),
    ...writeFlags,
  },
  run: ({ result, material, ...input }) =>
    Effect.gen(function* () {
      if (result !== undefined) {
        const id = yield* todoIdOf(input)
        return { polls: [yield* withGoal(input, (caller) => Monitors.report(caller, id, { result, material }))] }
      }
      if (material) return yield* missing("result", "Say what changed.")
      const id = yield* given(input.todo)
      return { polls: yield* withWorkspace(input, (caller) => Monitors.poll(caller, id)) }
    }),
  text: ({ polls }) =>
    polls.length === 0
      ? "No monitor was polled: none with a command is due and free to run. See: loopx monitor list"
      : lines(
          ...polls.flatMap(({ todo, summary }) => [
            `${todo.todo_id}  ${summary}`,
            todo.monitor?.last_result ? indent(Text.tail(todo.monitor.last_result, 300)) : undefined,
          ]),
        ),
})

export default group("monitor", "Wait for something outside without calling a model.", [add, list, poll])
