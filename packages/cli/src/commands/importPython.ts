import { DryRun, Project, Python } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { command, optional } from "../shell/command.ts"
import { dryRunFlag, ownerOnly } from "../shell/project.ts"

const counted = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`

const describeGoal = ({ goal_id, added, commands }: Python.Report["goals"][number], dryRun: boolean): Array<string> => {
  const { agents, todos, runs, spends } = added
  if (agents + todos + runs === 0) return [`Goal ${goal_id} has nothing new.`]
  const parts = [counted(todos, "todo"), counted(agents, "agent"), counted(runs, "run"), counted(spends, "spend")]
  return [
    `${dryRun ? "Would import" : "Imported"} goal ${goal_id}: ${parts.join(", ")}.`,
    ...(commands.length > 0 ? ["`loopx run` will execute its validation commands:"] : []),
    ...commands.map((line) => `  ${line}`),
  ]
}

export default command("loopx-python", {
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
      const store = yield* Python.prepare({ project, runtimeRoot })
      return yield* store.pipe(
        Effect.provide(Project.layerStore({ create: true })),
        Effect.provideService(DryRun, dryRun),
      )
    }),
  text: ({ goals, not_carried_over }, { dryRun }) =>
    [
      ...goals.flatMap((goal) => describeGoal(goal, dryRun)),
      ...(not_carried_over.length > 0 ? ["", "Not carried over as it was:"] : []),
      ...not_carried_over.map(
        ({ goal_id, subject, reason }) => `- ${goal_id && goals.length > 1 ? `${goal_id}, ` : ""}${subject}: ${reason}`,
      ),
    ].join("\n"),
})
