import { Goals, Worktrees } from "@loopx/interpreter"
import { Effect } from "effect"
import { describeSettings, settingFlags, settingsOf } from "../control/settings.ts"
import { lines } from "../control/words.ts"
import { textFlag } from "../shell/flags.ts"
import { withWorkspace, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("configure-goal", {
  description:
    "Show or change a goal's checks, budget and limits. " +
    'What is left out stays, "" clears a text or a list, and a list replaces the one before.',
  examples: [
    "loopx configure-goal --max-cost-usd 10 --turn-timeout 45m",
    'loopx configure-goal --protect "tests/**" --protect package.json',
    { command: "loopx configure-goal", description: "Show the settings" },
  ],
  flags: {
    objective: textFlag("objective", "TEXT", "What the goal is to achieve"),
    settings: settingFlags,
    ...writeFlags,
  },
  run: (input) =>
    withWorkspace(
      input,
      Effect.fnUntraced(function* (caller) {
        const settings = { ...(yield* settingsOf(input.settings)), objective: input.objective }
        const { goal: before, agents } = yield* Goals.get(caller)
        const asked = Object.values(settings).some((value) => value !== undefined)
        const goal = asked ? yield* Goals.configure(caller, yield* Worktrees.withBase(settings, before)) : before
        const changed = JSON.stringify(goal) !== JSON.stringify(before)
        return { ...goal, agents: agents.map((agent) => agent.agent_id), changed }
      }),
    ),
  text: (goal) =>
    lines(
      `${goal.changed ? "Changed goal" : "Goal"} ${goal.goal_id}${goal.closed_at ? " (closed)" : goal.paused ? " (paused)" : ""}`,
      describeSettings(goal, goal.agents),
    ),
})
