import { Config, ConfigProvider, Effect, Option } from "effect"

/** An environment variable. An empty one counts as not set. */
export const variable = (name: string): Effect.Effect<string | undefined> =>
  Config.option(Config.String(name)).pipe(
    Effect.map((value) => Option.getOrUndefined(value) || undefined),
    Effect.orElseSucceed(() => undefined),
  )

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
