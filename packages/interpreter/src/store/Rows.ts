/** Rows into records, and the database's failures into ours. */
import { Effect, Schema } from "effect"
import type { SqlError } from "effect/sql"
import { Fault, type LoopxError, Text } from "@loopx/core"

export type Query<A> = Effect.Effect<A, SqlError.SqlError | Fault>

export interface Row {
  readonly body: string
}

const damaged = (cause: unknown): Fault =>
  new Fault({
    code: "store_damaged",
    problem: "A record in the store cannot be read.",
    hint: "Run `loopx doctor --repair` to rebuild the state from the journal.",
    cause,
  })

/** Reads one JSON column. */
export const decoder = <A>(schema: Schema.Decoder<A>): ((json: string) => Effect.Effect<A, Fault>) => {
  const decode = Schema.decodeUnknownSync(schema)
  return (json) => Effect.try({ try: () => decode(JSON.parse(json)), catch: damaged })
}

/** Reads the `body` of every row of a query. */
export const bodies = <A>(schema: Schema.Decoder<A>): ((rows: Query<ReadonlyArray<Row>>) => Query<Array<A>>) => {
  const decode = Schema.decodeUnknownSync(schema)
  return Effect.flatMap((rows: ReadonlyArray<Row>) =>
    Effect.try({ try: () => rows.map((row) => decode(JSON.parse(row.body))), catch: damaged }),
  )
}

export const first = <A>(query: Query<ReadonlyArray<A>>): Query<A | undefined> => Effect.map(query, (all) => all[0])

const deepestMessage = (error: unknown): string =>
  error instanceof Error ? (error.cause === undefined ? error.message : deepestMessage(error.cause)) : String(error)

export const storeFault = (location: string, error: unknown): Fault =>
  new Fault({
    code: "store_unavailable",
    problem: `The store at ${location} failed: ${Text.redact(deepestMessage(error))}.`,
    hint: "Check that it is reachable and writable and has free space, then try again.",
    cause: error,
  })

/** The body of a function that only reads or writes the store. */
export type Steps<A, E = never> = Effect.fn.Return<A, E | Fault | SqlError.SqlError>

/** The body of a function that may also refuse its input. */
export type Checks<A> = Steps<A, LoopxError>
