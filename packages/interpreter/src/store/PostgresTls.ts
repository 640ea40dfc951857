/** Reads a URL's TLS parameters as libpq does. The client alone verifies under every mode, and knows no certificate files. */
import * as PgClient from "@effect/sql-pg/PgClient"
import { Effect, Layer, Redacted } from "effect"
import { readFileSync } from "node:fs"
import type { ConnectionOptions } from "node:tls"
import { InvalidInput } from "@loopx/core"

const fileOf = (parameters: URLSearchParams, name: string): Effect.Effect<Buffer | undefined, InvalidInput> => {
  const path = parameters.get(name)
  return Effect.try({
    try: () => (path && path !== "system" ? readFileSync(path) : undefined),
    catch: () =>
      new InvalidInput({
        code: "invalid_database_url",
        problem: `The file ${path}, which LOOPX_DATABASE_URL names as ${name}, cannot be read.`,
        hint: "Give its absolute path.",
      }),
  })
}

const refusesTls = (url: Redacted.Redacted, ssl: ConnectionOptions): Effect.Effect<boolean> =>
  PgClient.PgClient.use((sql) => sql`SELECT 1`).pipe(
    Effect.provide(Layer.fresh(PgClient.layer({ url, ssl, prepare: false }))),
    Effect.match({
      onSuccess: () => false,
      onFailure: ({ reason }) => reason.message?.includes("refused TLS") === true,
    }),
  )

/** The client's `ssl` option. `undefined` leaves the URL to the client, which then refuses an unknown mode. */
export const tlsOf = Effect.fnUntraced(function* (
  url: Redacted.Redacted,
): Effect.fn.Return<ConnectionOptions | undefined, InvalidInput> {
  const parameters = new URL(Redacted.value(url)).searchParams
  const root = parameters.get("sslrootcert")
  const mode = parameters.get("sslmode") ?? (root ? (root === "system" ? "verify-full" : "verify-ca") : "disable")
  if (!["allow", "prefer", "require", "verify-ca", "verify-full"].includes(mode)) return undefined
  const ssl: ConnectionOptions = {
    ca: yield* fileOf(parameters, "sslrootcert"),
    cert: yield* fileOf(parameters, "sslcert"),
    key: yield* fileOf(parameters, "sslkey"),
    rejectUnauthorized: mode.startsWith("verify") || Boolean(root),
    // Any site can get a certificate from a public authority, so there the name has to match too.
    ...(mode !== "verify-full" && root && root !== "system" && { checkServerIdentity: () => undefined }),
  }
  return (mode === "allow" || mode === "prefer") && (yield* refusesTls(url, ssl)) ? undefined : ssl
})
