/** What the owner should know about a goal's branch and its repository. */
import type { Goal } from "@loopx/interpreter"
import { type Worktrees, listed } from "@loopx/interpreter/internal"
import { plural } from "./words.ts"

export const baseMoved = (comparison: Worktrees.Comparison | undefined): string | undefined => {
  if (!comparison?.behind) return undefined
  const { base, branch, ahead, behind } = comparison
  const sequel =
    ahead > 0 ? "`loopx land --merge` joins the two and checks the result." : "A run carries on from there."
  return `The base has moved: ${base} has ${plural(behind, "commit")} that ${branch} lacks. ${sequel}`
}

export const hooksNotice = (goal: Goal, hooks: ReadonlyArray<string>): string | undefined => {
  const skipped = hooks.filter((name) => !(goal.commit_hooks && name === "pre-commit"))
  if (skipped.length === 0) return undefined
  const remedy = skipped.includes("pre-commit") ? " With --commit-hooks, pre-commit runs as part of the checks." : ""
  return `The repository has commit hooks that loopx does not run: ${listed(skipped)}.${remedy}`
}
