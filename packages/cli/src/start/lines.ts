/** What `start` chose, in words. */
import { listed } from "@loopx/interpreter/internal"
import { hooksNotice } from "../control/branches.ts"
import { describeChanges, describeReading } from "../control/plans.ts"
import { describeSettings } from "../control/settings.ts"
import { lines, plural } from "../control/words.ts"
import type { Prepared } from "./prepare.ts"

export const describeStart = (prepared: Prepared, noCommit: boolean): string => {
  const { goal, created, imported, detected, checkIsPlans, worktree, inGit, uncommitted, hooks } = prepared
  const apart = goal.workspace === "worktree" && inGit && !noCommit
  const added = imported?.added ?? []
  const open = added.filter(({ status }) => status === "open")
  const isChain =
    open.length > 1 && open.slice(1).every(({ depends_on }, at) => depends_on?.includes(open[at]?.todo_id ?? ""))
  return lines(
    `${created ? "Started" : "Resuming"} goal ${goal.goal_id}${added.length > 0 ? `, with ${plural(added.length, created ? "todo" : "new todo")}` : ""}.`,
    describeSettings(goal),
    "",
    checkIsPlans && "The check is made of the plan's validation commands. --validation-command changes it.",
    detected &&
      `The ${checkIsPlans ? "set-up is" : "check and set-up are"} ${detected}'s, going by the project's files. --validation-command and --setup-command change them.`,
    goal.validation_command === undefined &&
      'The goal has no check, so a todo without its own is "done" on the agent\'s word. Give it one with --validation-command CMD.',
    worktree && `The agent works in ${worktree}. Your folder stays as it is until you land.`,
    !inGit && "This folder is not in git, so the agent works in place, and nothing is committed.",
    apart && uncommitted.length > 0 && `The agent does not see your uncommitted changes to ${listed(uncommitted)}.`,
    apart &&
      imported &&
      uncommitted.includes(goal.plan_file ?? "") &&
      "Its todos come from the plan as it is in your folder.",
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
