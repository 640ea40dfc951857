import { DryRun, type Goal, Goals, Project, Worktrees } from "@loopx/interpreter"
import { Effect } from "effect"
import { hooksNotice } from "../control/branches.ts"
import { onboard, onboardingFlags } from "../control/connecting.ts"
import { describeSettings, settingFlags, settingsOf } from "../control/settings.ts"
import { lines } from "../control/words.ts"
import { anyOnPath } from "../heartbeat/schedulers.ts"
import { flagOrWord, required, textFlag } from "../shell/flags.ts"
import { callerFlags, creatingProject, dryRunFlag, whoAsks } from "../shell/project.ts"
import { write } from "../shell/write.ts"
import { registryLayer } from "../views/everywhere.ts"

export default write("connect", {
  description:
    "Start a goal in this project. Connecting the same objective again keeps its work and applies the settings.",
  alias: "bootstrap",
  examples: [
    'loopx connect --objective "Ship CSV export" --validation-command "npm test"',
    'loopx connect "Port to Python 3" --acceptance-command pytest --protect "tests/**" --max-cost-usd 10',
  ],
  flags: {
    objective: flagOrWord("objective", "TEXT", "What the goal is to achieve"),
    settings: settingFlags,
    goalId: textFlag("goal-id", "ID", "Its name (default: the objective's first words)"),
    ...onboardingFlags,
    agentId: callerFlags.agentId,
    ...dryRunFlag,
  },
  run: (input) =>
    Effect.gen(function* () {
      const objective = yield* required(input.objective, 'Say what the goal is: loopx connect "Ship CSV export"')
      const options = { ...(yield* settingsOf(input.settings)), objective, goalId: input.goalId }
      const connect = Effect.gen(function* () {
        const isMeant = (goal: Goal): boolean =>
          input.goalId === undefined ? goal.objective === objective.trim() : goal.goal_id === input.goalId
        const based = yield* Worktrees.withBase(options, (yield* Goals.list).find(isMeant))
        const { goal, created } = yield* Goals.connect({ ...based, ...(yield* whoAsks(input)) })
        const others = (yield* Goals.list).filter((other) => other.goal_id !== goal.goal_id && !other.closed_at)
        return {
          ...goal,
          created,
          other_goals: others.map((other) => other.goal_id),
          repository_hooks: yield* Effect.orElseSucceed(Worktrees.commitHooks, () => []),
          onboarding: (yield* DryRun) ? null : yield* onboard({ goal, created }, input, yield* anyOnPath),
        }
      })
      return yield* creatingProject(
        Effect.provide(connect, [Project.layer({ create: true }), registryLayer]),
        input.dryRun,
      )
    }),
  text: (goal) => {
    const named = goal.other_goals.length > 0 ? ` --goal-id ${goal.goal_id}` : ""
    return lines(
      goal.created
        ? `Connected goal ${goal.goal_id}.`
        : `Goal ${goal.goal_id} was connected already. Its work is kept.`,
      describeSettings(goal),
      hooksNotice(goal, goal.repository_hooks)?.replace(/^/, "\n"),
      goal.validation_command === undefined &&
        `\nWithout a check, "done" is only the agent's word. Add one: loopx configure-goal${named} --validation-command CMD`,
      goal.onboarding?.state === "repair_needed" &&
        `\n${goal.onboarding.reason} To try again: ${goal.onboarding.next_command}`,
      "\nNext:",
      `  loopx todo import PLAN.md${named}  # or \`todo add TEXT\`; with no todos, the agent plans first`,
      `  loopx run --host pi${named}        # or claude, codex, exec`,
    )
  },
})
