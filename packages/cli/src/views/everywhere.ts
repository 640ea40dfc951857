/** The `--global` of commands that can cover all of a user's projects. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Fault, LoopxError } from "@loopx/core"
import { Project, Registry, Store } from "@loopx/interpreter"
import { Effect, type FileSystem, Layer, Result } from "effect"
import { toggle } from "../shell/command.ts"
import { loopxHome, withVariables } from "../shell/environment.ts"

export const globalFlag = { global: toggle("global", "Cover every project in the global registry") }

export const registryLayer: Layer.Layer<Registry.Registry, never, FileSystem.FileSystem> = Layer.unwrap(
  Effect.map(loopxHome, (home) => Registry.layer(join(home, "registry"))),
)

export const hasOwnStore = (root: string): boolean => existsSync(join(root, ".loopx", "state.db"))

/** Runs `body` with the store of the project at `root`, whichever project the environment names. */
export const inProject = <A, R>(
  root: string,
  body: Effect.Effect<A, LoopxError, R>,
): Effect.Effect<A, LoopxError, Exclude<R, Store>> =>
  withVariables(Effect.provide(body, Project.layerStore()), {
    LOOPX_STATE_DIR: join(root, ".loopx"),
    ...(hasOwnStore(root) && { LOOPX_DATABASE_URL: undefined }),
  })

export interface Everywhere<A> {
  readonly found: ReadonlyArray<A & { readonly project: string }>
  /** One project that cannot be read hides no other. */
  readonly unreachable: ReadonlyArray<{ readonly project: string; readonly problem: string }>
}

/** What `body` gives in each registered project, for the goals that are registered. */
export const everywhere = Effect.fnUntraced(function* <A extends { readonly goal_id: string }>(
  body: Effect.Effect<ReadonlyArray<A>, LoopxError, Store>,
): Effect.fn.Return<Everywhere<A>, Fault, FileSystem.FileSystem> {
  const entries = yield* Effect.provide(
    Registry.Registry.use(({ list }) => list),
    registryLayer,
  )
  const found = []
  const unreachable = []
  for (const [project, goals] of Map.groupBy(entries, ({ root }) => root)) {
    const result = yield* Effect.result(inProject(project, body))
    if (Result.isFailure(result)) unreachable.push({ project, problem: result.failure.problem })
    for (const item of Result.getOrElse(result, () => []))
      if (goals.some(({ goal_id }) => goal_id === item.goal_id)) found.push({ ...item, project })
  }
  return { found, unreachable }
})

export const unreachableLines = ({ unreachable }: Pick<Everywhere<never>, "unreachable">): ReadonlyArray<string> =>
  unreachable.length === 0
    ? []
    : [
        [
          ...unreachable.map(({ problem }) => problem),
          "`loopx sync-global --prune` forgets projects that are gone.",
        ].join("\n"),
      ]
