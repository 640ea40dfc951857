import type { LoopxError } from "@loopx/core"
import { Project, Projections } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { command, optional } from "../shell/command.ts"
import { variable } from "../shell/environment.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { goalFlag, withGoal } from "../shell/project.ts"
import { type Everywhere, everywhere, globalFlag, unreachableLines } from "../views/everywhere.ts"
import { goalBrief, goalScreen } from "../views/status.ts"

interface Shown {
  readonly goals: ReadonlyArray<Projections.GoalStatus & { readonly project?: string }>
  readonly unreachable?: Everywhere<never>["unreachable"]
}

const welcome = `There is no loopx goal here. To start one:

  loopx connect --objective "What you want" --validation-command "npm test"
  loopx todo import PLAN.md
  loopx run --host pi

\`loopx demo\` shows a run and needs no key. \`loopx status --global\` shows your other projects.`

const text = ({ goals, unreachable }: Shown): string => {
  if (unreachable) {
    const projects = [...Map.groupBy(goals, ({ project }) => project)].map(
      ([project, all]) => `${project}\n${all.map(goalBrief).join("\n").replace(/^/gm, "  ")}`,
    )
    const blocks = [...projects, ...unreachableLines({ unreachable })]
    return blocks.join("\n\n") || "The global registry is empty. `loopx connect` and `loopx sync-global` add to it."
  }
  const open = goals.filter(({ phase }) => phase !== "closed")
  const [focus] = goals.length === 1 ? goals : open.length === 1 ? open : []
  if (focus) return [goalScreen(focus), ...goals.filter((goal) => goal !== focus).map(goalBrief)].join("\n\n")
  return goals.length === 0 ? welcome : `${goals.map(goalBrief).join("\n")}\n\nAdd --goal-id to see one in full.`
}

export default command("status", {
  description: "Show what needs you, what is running, what is next, what was delivered and what was spent.",
  examples: ["loopx status", "loopx status --global"],
  flags: {
    ...goalFlag,
    ...globalFlag,
    limit: optional(
      Flag.Int("limit").pipe(
        Flag.filter(
          (n) => n >= 1 && n <= 1000,
          () => "a number from 1 to 1000",
        ),
      ),
      "The most items in each list (default: 5)",
    ),
  },
  run: Effect.fnUntraced(function* ({ goalId, global, limit }): Effect.fn.Return<Shown, LoopxError, Platform> {
    const all = Projections.status({ limit })
    if (global) {
      if (goalId !== undefined) return yield* badUsage("--global covers every goal.", "Leave out --goal-id.")
      const { found, unreachable } = yield* everywhere(Effect.map(all, ({ goals }) => goals))
      return { goals: found, unreachable }
    }
    if (goalId !== undefined || (yield* variable("LOOPX_GOAL_ID")))
      return { goals: [yield* withGoal({ goalId }, (caller) => Projections.goalStatus(caller, { limit }))] }
    return yield* Effect.provide(all, Project.layerStore()).pipe(
      Effect.catchIf(
        ({ code }) => code === "no_goal",
        () => Effect.succeed({ goals: [] }),
      ),
    )
  }),
  text,
})
