/** The repository's pre-commit hook, as one of a turn's checks. */
import { Effect } from "effect"
import { type Fault, Text } from "@loopx/core"
import type { CheckResult } from "../model/CheckResult.ts"
import type { Goal } from "../model/Goal.ts"
import { Checker } from "../workspace/Checker.ts"

/** Hooks look at what is staged, so it gets an index of its own that holds the commit to be. */
const script = (tree: string | undefined): string => `cd "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"
hook="$(git rev-parse --git-path hooks 2>/dev/null)/pre-commit"
# A hooks folder that a tool installs, and git ignores, may be in the owner's checkout alone.
test -x "$hook" || hook="$(git rev-parse --git-common-dir 2>/dev/null)/../$hook"
test -x "$hook" || exit 0
folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT
export GIT_INDEX_FILE="$folder/index"
${tree === undefined ? "git read-tree HEAD && git add --all" : `git read-tree ${Text.shellQuote(tree)}`} || exit
git update-index -q --refresh
"$hook"`

export const run = (goal: Goal, cwd: string, tree: string | undefined): Effect.Effect<CheckResult, Fault, Checker> =>
  Checker.use((checker) => checker.run({ command: script(tree), cwd, timeoutMs: goal.limits.check_timeout_ms })).pipe(
    Effect.map((result) => ({ ...result, command: "the pre-commit hook" })),
  )
