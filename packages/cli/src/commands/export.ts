import type { Fault } from "@loopx/core"
import { Backup, Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { plural } from "../control/words.ts"
import { writeWhole } from "../maintenance/exportFile.ts"
import { command, optional } from "../shell/command.ts"
import { flagOrWord, given } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"

export default command("export", {
  description:
    "Write the journal as JSON Lines, for a backup or a move to another database. It is safe while agents run.",
  examples: ["loopx export backup.jsonl", "loopx export --goal-id ship-csv | gzip > ship-csv.jsonl.gz"],
  flags: {
    output: flagOrWord("output", "FILE", "The file to write (default: standard output)"),
    goalId: optional(Flag.String("goal-id"), "Only this goal (default: all)"),
  },
  run: ({ output, goalId }) =>
    Effect.gen(function* () {
      const file = (yield* given(output)) ?? "-"
      const exportTo = (write: (text: string) => Effect.Effect<void, Fault>) =>
        Backup.exportTo((lines) => write(Output.escapeControls(lines.join("\n"))), goalId)
      if (file === "-") return yield* Effect.asVoid(exportTo(Output.raw))
      const goals = yield* writeWhole(file, (write) => exportTo((text) => write(`${text}\n`)))
      const events = goals.reduce((sum, goal) => sum + goal.events, 0)
      yield* Output.print(
        { file, goals },
        () => `Exported ${plural(events, "event")} of ${plural(goals.length, "goal")} to ${file}.`,
      )
    }).pipe(Effect.provide(Project.layerStore())),
})
