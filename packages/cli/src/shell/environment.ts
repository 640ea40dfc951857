/** loopx's own settings, through `Config`. Only what a child process will inherit is read from `process.env`. */
import { Config, ConfigProvider, Effect, Option } from "effect"
import { homeIn } from "../home.ts"

/** An environment variable. An empty one counts as not set. */
export const variable = (name: string): Effect.Effect<string | undefined> =>
  Config.option(Config.String(name)).pipe(
    Effect.map((value) => Option.getOrUndefined(value) || undefined),
    Effect.orElseSucceed(() => undefined),
  )

export type Variables = Readonly<Record<string, string>>

/** Every variable whose name starts with one of these. A provider is a tree, whose paths are the names' words. */
export const variablesStarting = (...prefixes: ReadonlyArray<string>): Effect.Effect<Variables> =>
  ConfigProvider.ConfigProvider.use((provider) => {
    const found: Record<string, string> = {}
    const visit = Effect.fnUntraced(function* (path: ReadonlyArray<string>): Effect.fn.Return<void> {
      const name = path.join("_")
      const isWanted = prefixes.some((prefix) => name.startsWith(prefix))
      if (!isWanted && !prefixes.some((prefix) => prefix.startsWith(name))) return
      const node = yield* Effect.orElseSucceed(provider.load(path), () => undefined)
      if (isWanted && node?.value) found[name] = node.value
      for (const word of node?._tag === "Record" ? node.keys : []) yield* visit([...path, word])
    })
    return Effect.as(visit([]), found)
  })

/** What `readSettings` of the guard reads. */
export const guardVariables: Effect.Effect<Variables> = variablesStarting("LOOPX_GUARD_", "PI_ANTI_LOOP_")

/** The folder of what loopx keeps for a user rather than for a project. */
export const loopxHome: Effect.Effect<string> = Effect.map(variablesStarting("LOOPX_HOME", "XDG_STATE_HOME"), homeIn)

/** Runs `body` with these variables in place of the environment's. An undefined one is not set. */
export const withVariables = <A, E, R>(
  body: Effect.Effect<A, E, R>,
  variables: Record<string, string | undefined>,
): Effect.Effect<A, E, R> => {
  const given = ConfigProvider.fromEnvRecord(variables)
  return Effect.updateService(body, ConfigProvider.ConfigProvider, (outer) =>
    ConfigProvider.make((path) => (Object.hasOwn(variables, path.join("_")) ? given : outer).load(path)),
  )
}
