import { DryRun, Goals, Landing, Project } from "@loopx/interpreter"
import { Spelling, listed } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { lines, plural } from "../control/words.ts"
import { toggle } from "../shell/command.ts"
import { missing, spelledFlag, textFlag } from "../shell/flags.ts"
import { dryRunFlag, whoAsks } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("prune", {
  description:
    "Free the space of worktrees and snapshots. It removes old turns' snapshots, and with them their diffs; a closed " +
    "goal's worktrees; and all snapshots of a goal that is closed and has landed. Branches and history stay.",
  examples: ["loopx prune", "loopx prune --older-than 7d", "loopx prune --goal-id ship-csv --all"],
  flags: {
    olderThan: spelledFlag(
      "older-than",
      "DURATION",
      Spelling.duration,
      "The age from which a turn's snapshots go (default 30d)",
    ),
    all: toggle("all", "For one goal: parked edits and the copies that loopx kept of your files, too"),
    goalId: textFlag("goal-id", "ID", "The goal (default: all of them)"),
    ...dryRunFlag,
  },
  run: ({ olderThan, all, goalId, dryRun }) =>
    Effect.gen(function* () {
      const options = { olderThanMs: yield* olderThan, all }
      const known = (yield* Goals.list).map((goal) => goal.goal_id)
      if (all && goalId === undefined && known.length > 1)
        return yield* missing("goal-id", "--all deletes for good what no branch holds, so name the goal.")
      const asker = yield* whoAsks({})
      const ids = goalId === undefined ? known : [goalId]
      return { goals: yield* Effect.forEach(ids, (id) => Landing.prune({ ...asker, goalId: id }, options)) }
    }).pipe(Effect.provide(Project.layer()), Effect.provideService(DryRun, dryRun)),
  text: ({ goals }) =>
    lines(
      ...goals.flatMap(({ goal_id, removed_worktrees, removed_refs, kept_refs }) => [
        `${goal_id}: removed ${plural(removed_worktrees.length, "worktree")} and ${plural(removed_refs, "ref")}.`,
        kept_refs.length > 0 &&
          `  Kept, since no branch holds their files: ${listed(kept_refs)}. --all removes them too.`,
      ]),
      goals.some(({ removed_refs }) => removed_refs > 0) && "Git frees the space when it next collects garbage.",
    ),
})
