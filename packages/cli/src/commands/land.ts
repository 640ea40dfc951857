import { InvalidInput, type LoopxError } from "@loopx/core"
import {
  type Caller,
  type Checker,
  Goals,
  Landing,
  Project,
  type Store,
  type Workspace,
  Worktrees,
} from "@loopx/interpreter"
import { listed } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { baseMoved, describeLanding, isCommit, landCommand } from "../control/branches.ts"
import { lines, plural } from "../control/words.ts"
import { mergeConfined } from "../run/landing.ts"
import { toggle } from "../shell/command.ts"
import { badUsage, textFlag } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { dryRunFlag, goalFlag, withWorkspace } from "../shell/project.ts"
import { write } from "../shell/write.ts"

type Result = (Landing.Summary & { readonly land_command: string }) | Landing.Merged | Landing.Opened

const land = Effect.fnUntraced(function* (
  caller: Caller,
  { merge, pr, base }: { readonly merge: boolean; readonly pr: boolean; readonly base: string | undefined },
): Effect.fn.Return<Result, LoopxError, Store | Workspace | Checker | Platform> {
  if (merge) return yield* mergeConfined(caller, { base })
  if (pr) return yield* Landing.pullRequest(caller, { base })
  return { ...(yield* Landing.summary(caller, { base })), land_command: yield* landCommand(caller.goalId) }
})

/** The goal to land is usually a closed one, so of several it is the only one that has something to land. */
const goalToLand = Effect.fnUntraced(function* (goalId: string | undefined) {
  const goals = yield* Goals.list
  if (goalId !== undefined || goals.length < 2) return goalId
  const ready = yield* Effect.filter(goals, (goal) =>
    Effect.map(Worktrees.compare(goal), (found) => Boolean(found?.ahead)),
  )
  if (ready.length < 2) return ready[0]?.goal_id
  return yield* new InvalidInput({
    code: "goal_needed",
    problem: `Several goals have something to land: ${listed(ready.map((goal) => goal.goal_id))}.`,
    hint: "Name one with --goal-id.",
  })
}, Effect.provide(Project.layer()))

const nextSteps = ({ branch, land_command }: Extract<Result, { land_command: string }>): string => {
  if (branch === null) return "The goal has no branch: it has not run yet, or its work is in your folder already."
  if (branch.ahead === 0) return `${branch.base} has all that ${branch.name} holds.`
  const detached = isCommit(branch.base)
  return lines(
    `${branch.name} has ${plural(branch.ahead, "commit")} to land on ${detached ? "a branch of your choice" : branch.base}.`,
    baseMoved(branch),
    `  git diff ${branch.base}...${branch.name}`,
    `  ${land_command} --merge${detached ? " --base BRANCH" : ""}   # or --pr`,
  )
}

export default write("land", {
  description:
    "Sum up what a goal has delivered, or land it. --merge merges it into its base if the checks pass on the result, " +
    "and --pr opens a pull request. A goal that is partly done can land too.",
  examples: ["loopx land", "loopx land --merge", "loopx land --pr"],
  flags: {
    merge: toggle("merge", "Merge the goal's branch into its base"),
    pr: toggle("pr", "Push the goal's branch, and open a pull request through gh"),
    base: textFlag("base", "BRANCH", "The branch to land on (default: the one that the goal started from)"),
    ...goalFlag,
    ...dryRunFlag,
  },
  run: (input) =>
    input.merge && input.pr
      ? badUsage("--merge and --pr are two ways to land.", "Give one of them.")
      : Effect.flatMap(goalToLand(input.goalId), (goalId) =>
          withWorkspace({ ...input, goalId }, (caller) => land(caller, input)),
        ),
  text: (result) =>
    "land_command" in result ? `${Landing.plainText(result)}\n\n${nextSteps(result)}` : describeLanding(result),
})
