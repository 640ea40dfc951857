/** What the owner should know about a goal's branch and its repository. */
import { type Goal, Goals, type Landing, type Request, type Worktrees } from "@loopx/interpreter"
import { listed } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { lines, plural } from "./words.ts"

export const baseMoved = (branch: Worktrees.Branch | undefined): string | undefined => {
  if (!branch?.behind) return undefined
  const { base, name, ahead, behind } = branch
  const sequel =
    ahead > 0 ? "`loopx land --merge` joins the two and checks the result." : "A run carries on from there."
  return `The base has moved: ${base} has ${plural(behind, "commit")} that ${name} lacks. ${sequel}`
}

/** A goal that began on a detached HEAD has a commit for its base, and nothing can land on that. */
export const isCommit = (base: string): boolean => /^[\da-f]{40,}$/.test(base)

/** With several goals, it names the goal. */
export const landCommand = (goalId: string): Request<string> =>
  Effect.map(Goals.list, (goals) => (goals.length > 1 ? `loopx land --goal-id ${goalId}` : "loopx land"))

export const hooksNotice = (goal: Goal, hooks: ReadonlyArray<string>): string | undefined => {
  const skipped = hooks.filter((name) => !(goal.commit_hooks && name === "pre-commit"))
  if (skipped.length === 0) return undefined
  const remedy = skipped.includes("pre-commit") ? " With --commit-hooks, pre-commit runs as part of the checks." : ""
  return `The repository has commit hooks that loopx does not run: ${listed(skipped)}.${remedy}`
}

export const describeLanding = (result: Landing.Merged | Landing.Opened): string => {
  const { base, branch, removed_worktrees, kept_refs } = result
  const tidied = [
    removed_worktrees.length > 0 && `Removed ${plural(removed_worktrees.length, "worktree")}.`,
    kept_refs.length > 0 &&
      `Files that were there and in no commit, such as a check's output, are kept under ${listed(kept_refs)}.`,
  ]
  if ("url" in result) {
    const done = result.updated ? "brought its pull request up to date" : `opened a pull request against ${base}`
    return lines(
      `Pushed ${branch} to ${result.remote}, and ${done}.`,
      result.url,
      result.unpushed_commits > 0 &&
        `It also holds ${plural(result.unpushed_commits, "commit")} of ${base} that you have not pushed.`,
      ...tidied,
    )
  }
  return lines(
    result.commit === null
      ? `${base} has all that ${branch} holds.`
      : `Landed ${branch} on ${base}, ${result.base_moved ? "with the merge commit" : "which is now at"} ${result.commit.slice(0, 7)}.`,
    result.dropped_commits > 0 &&
      `The goal began on ${plural(result.dropped_commits, "commit")} that ${base} has since dropped or rewritten. The files follow ${base}, and the history has both versions.`,
    result.checks.length > 0 && `Passed on the result: ${listed(result.checks)}`,
    result.switched && `Your folder is back on ${base}.`,
    ...tidied,
  )
}
