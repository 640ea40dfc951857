import { Backup, Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { plural } from "../control/words.ts"
import { optional } from "../shell/command.ts"
import { creatingProject, dryRunFlag, ownerOnly } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const describeGoal = ({ goal_id, added, commands }: Backup.PythonImported["goals"][number]): Array<string> => {
  const { agents, todos, runs, spends } = added
  if (agents + todos + runs === 0) return [`Goal ${goal_id} has nothing new.`]
  const parts = [plural(todos, "todo"), plural(agents, "agent"), plural(runs, "run"), plural(spends, "spend")]
  return [
    `Imported goal ${goal_id}: ${parts.join(", ")}.`,
    ...(commands.length > 0 ? ["`loopx run` will execute its validation commands:"] : []),
    ...commands.map((line) => `  ${line}`),
  ]
}

export default write("loopx-python", {
  description:
    "Bring in the goals of the Python LoopX, with their agents, todos, gates, monitors, runs and spends. " +
    "It changes none of their files, and a second import adds only what is new.",
  examples: ["loopx import loopx-python", "loopx import loopx-python --project ../shop --runtime-root ~/.codex/loopx"],
  flags: {
    project: optional(Flag.String("project"), "The folder that holds .loopx/registry.json (default: this one)"),
    runtimeRoot: optional(Flag.String("runtime-root"), "The folder that holds goals/ (default: as in the registry)"),
    ...dryRunFlag,
  },
  run: ({ project = ".", runtimeRoot, dryRun }) =>
    Effect.gen(function* () {
      yield* ownerOnly("import goals")
      const importing = Backup.importPython({ project, runtimeRoot })
      return yield* creatingProject(Effect.provide(importing, Project.layerStore({ create: true })), dryRun)
    }),
  text: ({ goals, not_carried_over }) =>
    [
      ...goals.flatMap((goal) => describeGoal(goal)),
      ...(not_carried_over.length > 0 ? ["", "Not carried over as it was:"] : []),
      ...not_carried_over.map(
        ({ goal_id, subject, reason }) => `- ${goal_id && goals.length > 1 ? `${goal_id}, ` : ""}${subject}: ${reason}`,
      ),
    ].join("\n"),
})
