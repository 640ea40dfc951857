import type { LoopxError } from "@loopx/core"
import { Goals, Project, Projections, type Workspace, Worktrees } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { baseMoved } from "../control/branches.ts"
import { indent, lines, plural } from "../control/words.ts"
import { command, optional } from "../shell/command.ts"
import { variable } from "../shell/environment.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { goalFlag, withGoal } from "../shell/project.ts"
import { type Everywhere, everywhere, globalFlag, unreachableLines } from "../views/everywhere.ts"
import { goalBrief, goalScreen } from "../views/status.ts"

interface Shown extends Projections.GoalStatus {
  readonly project?: string
  /** For a goal that has a base and a branch. */
  readonly branch?: Worktrees.Branch | undefined
}

interface Screen {
  readonly goals: ReadonlyArray<Shown>
  readonly unreachable?: Everywhere<never>["unreachable"]
}

const welcome = `There is no loopx goal here. To start one:

  loopx start PLAN.md

\`loopx demo\` shows a run and needs no key. \`loopx status --global\` shows your other projects.`

/** Only a goal with a base costs a look at git. */
const withBranches = Effect.fnUntraced(function* (shown: ReadonlyArray<Projections.GoalStatus>) {
  const based = (yield* Goals.list).filter(({ base }) => base !== undefined)
  if (based.length === 0) return shown
  const compared = Effect.forEach(shown, (status): Effect.Effect<Shown, never, Workspace> => {
    const goal = based.find(({ goal_id }) => goal_id === status.goal_id)
    const branch = goal ? Effect.orElseSucceed(Worktrees.compare(goal), () => undefined) : Effect.undefined
    return Effect.map(branch, (found) => ({ ...status, branch: found }))
  })
  return yield* Effect.provide(compared, Project.layerWorkspace())
})

const branchLines = ({ branch, phase }: Shown): string =>
  lines(
    branch?.ahead ? `${branch.name} has ${plural(branch.ahead, "commit")} to land on ${branch.base}: loopx land` : null,
    (phase !== "closed" || Boolean(branch?.ahead)) && baseMoved(branch),
  )

const screenOf = (goal: Shown): string => [goalScreen(goal), branchLines(goal)].filter(Boolean).join("\n\n")

const briefOf = (goal: Shown): string => [goalBrief(goal), indent(branchLines(goal))].filter(Boolean).join("\n")

const text = ({ goals, unreachable }: Screen): string => {
  if (unreachable) {
    const projects = [...Map.groupBy(goals, ({ project }) => project)].map(
      ([project, all]) => `${project}\n${all.map(goalBrief).join("\n").replace(/^/gm, "  ")}`,
    )
    const blocks = [...projects, ...unreachableLines({ unreachable })]
    return blocks.join("\n\n") || "The global registry is empty. `loopx connect` and `loopx sync-global` add to it."
  }
  const open = goals.filter(({ phase }) => phase !== "closed")
  const [focus] = goals.length === 1 ? goals : open.length === 1 ? open : []
  if (focus) return [screenOf(focus), ...goals.filter((goal) => goal !== focus).map(briefOf)].join("\n\n")
  return goals.length === 0 ? welcome : `${goals.map(briefOf).join("\n")}\n\nAdd --goal-id to see one in full.`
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
  run: Effect.fnUntraced(function* ({ goalId, global, limit }): Effect.fn.Return<Screen, LoopxError, Platform> {
    const all = Projections.status({ limit })
    if (global) {
      if (goalId !== undefined) return yield* badUsage("--global covers every goal.", "Leave out --goal-id.")
      const { found, unreachable } = yield* everywhere(Effect.map(all, ({ goals }) => goals))
      return { goals: found, unreachable }
    }
    if (goalId !== undefined || (yield* variable("LOOPX_GOAL_ID")))
      return {
        goals: yield* withGoal({ goalId }, (caller) =>
          Effect.flatMap(Projections.goalStatus(caller, { limit }), (goal) => withBranches([goal])),
        ),
      }
    return yield* all.pipe(
      Effect.flatMap((status) => Effect.map(withBranches(status.goals), (goals) => ({ ...status, goals }))),
      Effect.provide(Project.layerStore()),
      Effect.catchIf(
        ({ code }) => code === "no_goal",
        () => Effect.succeed({ goals: [] }),
      ),
    )
  }),
  text,
})
