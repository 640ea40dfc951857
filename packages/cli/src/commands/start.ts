import { Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { onboardingFlags } from "../control/connecting.ts"
import { planFlags } from "../control/plans.ts"
import { settingFlags, settingsOf } from "../control/settings.ts"
import { lines } from "../control/words.ts"
import * as Detached from "../run/detached.ts"
import { progress } from "../run/progress.ts"
import { argumentsOf, describeRun, refuseInsideTurn, runFlags, runGoal } from "../run/runGoal.ts"
import { command, toggle } from "../shell/command.ts"
import { flagOrWord, given, textFlag } from "../shell/flags.ts"
import { dryRunFlag, ownerOnly } from "../shell/project.ts"
import { describeStart } from "../start/lines.ts"
import { openPlan } from "../start/plan.ts"
import { prepare } from "../start/prepare.ts"

export default command("start", {
  description:
    "Set an agent to work on a plan, in a worktree of its own. It finds the agent, the check and the set-up, and runs " +
    "until the goal closes. Starting again carries on.",
  examples: [
    "loopx start PLAN.md",
    'loopx start --objective "Add CSV export"',
    "loopx start PLAN.md --host claude --max-cost-usd 10 --copy .env --detach",
    "loopx start PLAN.md --independent --parallel 4",
  ],
  flags: {
    plan: flagOrWord("plan", "FILE", "The plan"),
    objective: textFlag(
      "objective",
      "TEXT",
      "What the goal is to achieve (default: the plan's title). Without a plan, the agent writes one",
    ),
    reading: planFlags,
    yes: toggle("yes", "Let an agent's plan run without your approval, its commands included"),
    detach: toggle("detach", "Run in the background, and go on when the terminal closes"),
    ...runFlags,
    settings: settingFlags,
    goalId: textFlag("goal-id", "ID", "The goal's name (default: the objective's first words)"),
    ...onboardingFlags,
    ...dryRunFlag,
  },
  run: (input) =>
    Effect.gen(function* () {
      const settings = {
        ...(yield* settingsOf(input.settings)),
        objective: input.objective,
        ...(input.yes && { planApproval: false }),
      }
      const [path, runArguments] = [yield* given(input.plan), yield* argumentsOf(input)]
      yield* refuseInsideTurn
      yield* ownerOnly("start a goal")
      const location = yield* Project.locate(".", { create: true })
      const plan = path === undefined ? undefined : yield* openPlan(path, location.root, input.reading)
      const prepared = yield* prepare({ ...input, plan, settings, host: input })
      const { goal, created, worktree = null } = prepared
      const goalId = goal.goal_id
      yield* Effect.scoped(Effect.flatMap(progress(), ({ say }) => say(describeStart(prepared, input))))

      const started = { goal_id: goalId, created, goal, worktree }
      if (input.dryRun) return { ...started, turns: 0, stopped: "dry_run", dry_run: true }
      const running = yield* Detached.find(location.stateDir, goalId)
      if (running) return { ...started, turns: 0, stopped: "already_running", ...running }
      if (input.detach)
        return {
          ...started,
          turns: 0,
          stopped: "detached",
          ...(yield* Detached.launch(location, goalId, runArguments)),
        }
      return { ...started, ...(yield* runGoal({ ...input, goalId, introduced: true })) }
    }),
  text: (result) => {
    if ("verdict" in result) return describeRun(result)
    if (!("pid" in result)) return "\nDry run: nothing was changed."
    return lines(
      `\nIt ${result.stopped === "detached" ? "runs" : "is running already,"} in the background, as process ${result.pid}. Its output goes to ${result.log}.`,
      "`loopx status` shows how it goes, and `loopx land` what it has delivered.",
    )
  },
})
