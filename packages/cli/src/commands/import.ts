import { Backup, DryRun, Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { Command } from "effect/cli"
import { plural } from "../control/words.ts"
import { linesOf } from "../maintenance/exportFile.ts"
import { flagOrWord, required } from "../shell/flags.ts"
import { dryRunFlag, ownerOnly } from "../shell/project.ts"
import { write } from "../shell/write.ts"
import importPython from "./importPython.ts"

export default write("import", {
  description:
    "Bring in a file from `loopx export`, whole or not at all. It adds only the events that the store lacks, " +
    "and makes the store if there is none.",
  examples: [
    "loopx import backup.jsonl",
    "LOOPX_DATABASE_URL=postgres://db.example.com/loopx loopx import backup.jsonl",
  ],
  flags: { file: flagOrWord("file", "FILE", "The export, plain or gzipped, or - for standard input"), ...dryRunFlag },
  run: ({ file, dryRun }) =>
    Effect.gen(function* () {
      yield* ownerOnly("import a journal")
      const lines = yield* linesOf(yield* required(file, "Name the export: loopx import backup.jsonl"))
      // A bad file should neither leave a new store behind nor hold up the writers of an old one.
      yield* Backup.verify(lines)
      const goals = yield* Backup.importFrom(lines).pipe(
        Effect.provide(Project.layerStore({ create: true })),
        Effect.provideService(DryRun, dryRun),
      )
      return { added: goals.reduce((sum, goal) => sum + goal.added, 0), goals }
    }),
  text: ({ goals }) =>
    goals
      .map(({ goal_id, events, added }) =>
        added === 0
          ? `Goal ${goal_id} has nothing new.`
          : `Goal ${goal_id}: added ${added} of ${plural(events, "event")}.`,
      )
      .join("\n") || "The export holds no goal.",
}).pipe(Command.withSubcommands([importPython]))
