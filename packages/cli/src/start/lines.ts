/** What `start` chose, in words. */
import { listed } from "@loopx/interpreter/internal"
import { hooksNotice, isCommit } from "../control/branches.ts"
import { describeChanges, describeReading } from "../control/plans.ts"
import { describeSettings } from "../control/settings.ts"
import { lines, plural } from "../control/words.ts"
import type { Prepared, StartOptions } from "./prepare.ts"

const describeDetected = ({ tool, check, setup }: Prepared["detected"]): string | false => {
  const whose = `${tool}'s, going by the project's files.`
  if (check && setup) return `The check and set-up are ${whose} --validation-command and --setup-command change them.`
  if (check) return `The check is ${whose} --validation-command changes it.`
  return setup && `The set-up is ${whose} --setup-command changes it.`
}

/** How a worktree differs from the owner's folder. */
const describeApart = ({ goal, imported, uncommitted, copied, unmatched }: Prepared): string | false => {
  const plan = (imported && goal.plan_file) ?? ""
  return (
    lines(
      uncommitted.length > 0 && `The agent does not see your uncommitted changes to ${listed(uncommitted)}.`,
      uncommitted.includes(plan) && "Its todos come from the plan as it is in your folder.",
      copied.includes(plan) && `${plan} is uncommitted, so the agent reads a copy, and its boxes are not ticked.`,
      unmatched.length > 0 && `Nothing is copied for ${listed(unmatched)}: no ignored or untracked file matches.`,
      isCommit(goal.base ?? "") && "The base is a commit and no branch, so `loopx land` will need --base BRANCH.",
    ) || false
  )
}

export const describeStart = (
  prepared: Prepared,
  { noCommit, dryRun }: Pick<StartOptions, "noCommit" | "dryRun">,
): string => {
  const { goal, created, imported, detected, checkIsPlans, worktree, inGit, hooks } = prepared
  const verb = dryRun ? (created ? "Would start" : "Would resume") : created ? "Started" : "Resuming"
  const apart = goal.workspace === "worktree" && inGit && !noCommit
  const added = imported?.added ?? []
  const open = added.filter(({ status }) => status === "open")
  const isChain =
    open.length > 1 && open.slice(1).every(({ depends_on }, at) => depends_on?.includes(open[at]?.todo_id ?? ""))
  return lines(
    `${verb} goal ${goal.goal_id}${added.length > 0 ? `, with ${plural(added.length, created ? "todo" : "new todo")}` : ""}.`,
    describeSettings(goal),
    "",
    checkIsPlans && "The check is made of the plan's validation commands. --validation-command changes it.",
    describeDetected(detected),
    goal.validation_command === undefined &&
      'The goal has no check, so a todo without its own is "done" on the agent\'s word. Give it one with --validation-command CMD.',
    worktree && `The agent works in ${worktree}. Your folder stays as it is until you land.`,
    !inGit && "This folder is not in git, so the agent works in place, and nothing is committed.",
    apart && describeApart(prepared),
    !noCommit && hooksNotice(goal, hooks),
    (goal.parallel ?? 1) > 1 &&
      isChain &&
      "Each item waits for the one before it, so one agent works at a time. --independent lifts that.",
    goal.draft_plan !== undefined &&
      `The agent first reads the code and writes a plan. ${goal.plan_approval ? "Nothing else runs until you approve it." : "With --yes it runs at once, and so do its commands."}`,
    imported && (created || added.length > 0) && describeReading(imported),
    imported && describeChanges(imported.changes),
  ).trimEnd()
}
