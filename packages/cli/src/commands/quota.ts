import { type LoopxError, Text } from "@loopx/core"
import { Project, Quota } from "@loopx/interpreter"
import { Spelling, byState } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { dollars, fields, grouped, lines, moment, plural } from "../control/words.ts"
import { command, group } from "../shell/command.ts"
import { flagOrWord, listFlag, required, textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import type { Platform } from "../shell/platform.ts"
import { callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"
import { type Everywhere, everywhere, globalFlag, unreachableLines } from "../views/everywhere.ts"

const slots = ({ spent_slots, allowed_slots, reserved_slots }: Quota.Budget): string =>
  `${grouped(spent_slots)} of ${grouped(allowed_slots)}${reserved_slots > 0 ? ` (${reserved_slots} more reserved)` : ""}`
const money = (quota: Quota.Budget): string => `${dollars(quota.cost_usd)} of ${dollars(quota.max_cost_usd)}`

const questionFlags = {
  capabilities: listFlag("available-capability", "NAME", "A capability that the asking host has"),
  scheduler: textFlag("scheduler", "NAME", "The asking scheduler, if there are several"),
}

const describeVerdict = (verdict: Quota.Verdict): string => {
  const { selected_todo: todo, scheduler_hint: hint, quota, next_command } = verdict
  const { question, open_questions } = verdict.interaction_contract.user_channel
  const more = open_questions > 1 ? ` (and ${open_questions - 1} more)` : ""
  return lines(
    `${verdict.should_run ? "Run" : "Do not run"}. ${verdict.reason}`,
    fields([
      ["State", [...new Set([verdict.state, verdict.effective_action])].join(", ")],
      ["Todo", todo && `${todo.todo_id}  ${todo.text}`],
      ["Question", question && `${question.todo_id}  ${question.text}${more}`],
      ["Spent", `${slots(quota)} slots, ${money(quota)}`],
      [
        "Ask again",
        hint.interval_minutes === null ? "after a change" : `in ${plural(hint.interval_minutes, "minute")}`,
      ],
      ["Changes at", hint.wake_at && moment(hint.wake_at)],
    ]),
    next_command
      ? `Next: ${next_command}`
      : verdict.should_run && `Next: loopx run --host pi --agent-id ${verdict.agent_id}`,
  )
}

const shouldRun = command("should-run", {
  description: "Ask whether a turn is worth running, and on what. It changes nothing, and exits 0 for any verdict.",
  examples: ["loopx quota should-run --format json"],
  flags: { ...questionFlags, ...callerFlags },
  run: (input) => withGoal(input, (caller) => Quota.shouldRun(caller, input)),
  text: describeVerdict,
})

const status = command("status", {
  description: "Show what the goal has spent of its budget.",
  examples: ["loopx quota status"],
  flags: callerFlags,
  run: (input) =>
    withGoal(input, (caller) => Effect.map(Quota.budget(caller), (quota) => ({ goal_id: caller.goalId, quota }))),
  text: ({ goal_id, quota }) =>
    lines(
      `${goal_id}, in the last ${plural(quota.window_hours, "hour")}`,
      fields([
        ["Slots", slots(quota)],
        ["Money", money(quota)],
        [
          "Tokens",
          `${grouped(quota.tokens)} of ${grouped(quota.max_tokens)}${quota.cache_read_tokens ? `, with ${grouped(quota.cache_read_tokens)} cache reads at the goal's weight` : ""}`,
        ],
        [
          "Time",
          Spelling.formatDuration(Math.round(quota.time_ms / 1000) * 1000) +
            (quota.max_time_ms === null ? "" : ` of ${Spelling.formatDuration(quota.max_time_ms)}`),
        ],
      ]),
    ),
})

interface Ranking {
  readonly verdicts: ReadonlyArray<Quota.Verdict & { readonly project?: string }>
  readonly unreachable?: Everywhere<never>["unreachable"]
}

const plan = command("plan", {
  description: "Rank the project's goals and agents, with what needs attention first.",
  examples: ["loopx quota plan"],
  flags: globalFlag,
  run: ({ global }): Effect.Effect<Ranking, LoopxError, Platform> =>
    global
      ? Effect.map(everywhere(Quota.plan), ({ found, unreachable }) => ({
          verdicts: found.toSorted(byState),
          unreachable,
        }))
      : Effect.map(Effect.provide(Quota.plan, Project.layerStore()), (verdicts) => ({ verdicts })),
  text: ({ verdicts, unreachable = [] }, { global }) =>
    lines(
      Output.table([
        [...(global ? ["PROJECT"] : []), "GOAL", "AGENT", "STATE", "RUN", "SLOTS", "WHY"],
        ...verdicts.map(({ project, goal_id, agent_id, state, should_run, quota, reason }) => [
          ...(project === undefined ? [] : [project]),
          goal_id,
          agent_id,
          state,
          should_run ? "yes" : "no",
          `${quota.spent_slots}/${quota.allowed_slots}`,
          Text.oneLine(reason, 80),
        ]),
      ]),
      ...unreachableLines({ unreachable }),
    ),
})

const workFlags = {
  todoId: textFlag("todo-id", "ID", "The todo whose work it is (default: the latest that was validated)"),
  turnId: textFlag("turn-id", "ID", "The turn whose work it is"),
}

const spendSlot = write("spend-slot", {
  description:
    "Spend a slot for work that was validated outside a turn. A turn spends its own, and none is spent twice.",
  examples: ["loopx quota spend-slot --todo-id todo_003"],
  flags: { ...workFlags, ...writeFlags },
  run: (input) => withGoal(input, (caller) => Quota.spendSlot(caller, input)),
  text: ({ recorded, quota }) =>
    `${recorded ? "Spent a slot" : "That work was paid for already"}. Slots: ${slots(quota)}`,
})

const voidSlot = write("void-slot", {
  description: "Give a spent slot back. Money and tokens stay counted.",
  examples: ['loopx quota void-slot --turn-id turn_012 --reason "Counted by mistake"'],
  flags: { ...workFlags, reason: textFlag("reason", "TEXT", "Why"), ...writeFlags },
  run: (input) => withGoal(input, (caller) => Quota.voidSlot(caller, input)),
  text: ({ recorded, quota }) =>
    `${recorded ? "Gave a slot back" : "That slot was given back already"}. Slots: ${slots(quota)}`,
})

const schedulerAck = write("scheduler-ack", {
  description: "Say that a scheduler follows a hint. While nothing changes, later hints then widen.",
  examples: ["loopx quota scheduler-ack --reset-token 3f9a1c0be27d4a65"],
  flags: {
    token: flagOrWord("reset-token", "TOKEN", "scheduler_hint.reset_token, from `quota should-run`"),
    ...questionFlags,
    ...writeFlags,
  },
  run: (input) =>
    Effect.flatMap(required(input.token, "Take it from `loopx quota should-run --format json`."), (token) =>
      withGoal(input, (caller) => Quota.acknowledge(caller, token, input)),
    ),
  text: ({ applied_rrule }) => `Acknowledged: ${applied_rrule ?? "polling stops"}`,
})

export default group("quota", "Ask whether to run, and see what was spent.", [
  shouldRun,
  status,
  plan,
  spendSlot,
  voidSlot,
  schedulerAck,
])
