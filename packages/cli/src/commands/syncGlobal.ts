import { existsSync } from "node:fs"
import { join } from "node:path"
import { Fault, type LoopxError } from "@loopx/core"
import { DryRun, Goals, Onboarding, Project, Registry } from "@loopx/interpreter"
import { Effect } from "effect"
import { lines, plural } from "../control/words.ts"
import { toggle } from "../shell/command.ts"
import { type CallerFlags, dryRunFlag, goalFlag, whoAsks } from "../shell/project.ts"
import { write } from "../shell/write.ts"
import { hasOwnStore, inProject, registryLayer } from "../views/everywhere.ts"

/** Only what is known to be gone. A store that cannot be opened just now keeps its entries. */
const isGone = ({ root, goal_id }: Registry.Entry): Effect.Effect<boolean> =>
  hasOwnStore(root)
    ? inProject(root, Goals.list).pipe(
        Effect.map((goals) => !goals.some((goal) => goal.goal_id === goal_id)),
        Effect.orElseSucceed(() => false),
      )
    : Effect.sync(() => !existsSync(join(root, ".loopx")))

interface Synced {
  readonly goals: ReadonlyArray<Onboarding.Standing>
  readonly pruned: ReadonlyArray<Registry.Entry>
}

const prune = Effect.fnUntraced(function* (dryRun: boolean): Effect.fn.Return<Synced, LoopxError, Registry.Registry> {
  const registry = yield* Registry.Registry
  const pruned = yield* Effect.filter(yield* registry.list, isGone)
  if (!dryRun) yield* Effect.forEach(pruned, registry.remove)
  return { goals: [], pruned }
})

const sync = Effect.fnUntraced(function* (
  asking: CallerFlags,
  remove: boolean,
): Effect.fn.Return<Synced, LoopxError, Registry.Registry> {
  const { root } = yield* Project.locate()
  const change = remove ? Onboarding.leaveGlobal : Onboarding.syncGlobal
  const goals = yield* Effect.gen(function* () {
    const ids = asking.goalId === undefined ? (yield* Goals.list).map(({ goal_id }) => goal_id) : [asking.goalId]
    const asker = yield* whoAsks(asking)
    return yield* Effect.forEach(ids, (goalId) => change({ goalId, ...asker }, root))
  }).pipe(Effect.provide(Project.layerStore()), Effect.provideService(DryRun, asking.dryRun === true))
  const failed = goals.find(({ state }) => state === "repair_needed")
  if (failed === undefined) return { goals, pruned: [] }
  const hint = "Make LOOPX_HOME writable and run this again, or add --remove to do without the registry."
  return yield* new Fault({ code: "registry_failed", problem: failed.reason, hint })
})

export default write("sync-global", {
  description: "List this project's goals in your global registry, which `--global` reads. `connect` does so too.",
  examples: ["loopx sync-global", "loopx sync-global --remove", "loopx sync-global --prune"],
  flags: {
    remove: toggle("remove", "Take them out, and do without the registry"),
    prune: toggle("prune", "Instead, forget the goals whose project is gone"),
    ...goalFlag,
    ...dryRunFlag,
  },
  run: (input) => Effect.provide(input.prune ? prune(input.dryRun) : sync(input, input.remove), registryLayer),
  text: ({ goals, pruned }, input) =>
    input.prune
      ? lines(
          `Forgot ${plural(pruned.length, "goal")}.`,
          ...pruned.map(({ root, goal_id }) => `  ${goal_id} in ${root}`),
        )
      : lines(...goals.map(({ goal_id, global }) => `${goal_id} is ${global ? "" : "not "}in the global registry.`)),
})
