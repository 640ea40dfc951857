/** What the owner should know about a goal's branch and its repository. */
import type { Goal } from "@loopx/interpreter"
import { type Worktrees, listed } from "@loopx/interpreter/internal"
import { plural } from "./words.ts"

export const baseMoved = (comparison: Worktrees.Comparison | undefined): string | undefined =>
  comparison?.behind
    ? `The base has moved: ${comparison.base} has ${plural(comparison.behind, "commit")} that ${comparison.branch} lacks. \`loopx land --merge\` joins the two and checks the result.`
    : undefined

export const hooksNotice = (goal: Goal, hooks: ReadonlyArray<string>): string | undefined => {
  const skipped = hooks.filter((name) => !(goal.commit_hooks && name === "pre-commit"))
  if (skipped.length === 0) return undefined
  const remedy = skipped.includes("pre-commit") ? " With --commit-hooks, pre-commit runs as part of the checks." : ""
  return `The repository has commit hooks that loopx does not run: ${listed(skipped)}.${remedy}`
}
