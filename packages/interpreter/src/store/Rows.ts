/** Rows into records, and the database's failures into ours. */
import { Effect, Schema } from "effect"
import { SqlError } from "effect/sql"
import { Fault, type LoopxError, type Refused, Text } from "@loopx/core"

export type Query<A> = Effect.Effect<A, SqlError.SqlError | Fault>

/** A statement whose text is fixed and whose values are all parameters. A `SqlClient` is one way to run it. */
export type Sql = <A extends object = Row>(
  text: TemplateStringsArray,
  ...values: ReadonlyArray<string | number | null>
) => Effect.Effect<ReadonlyArray<A>, SqlError.SqlError>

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

/** A record is stored as the JSON of its own value. */
type Stored<A> = Schema.Codec<A, A>

const mostRemembered = 64

/** A turn reads the same few records in each of its transactions, so the latest are decoded only once. */
const remembering = <A>(schema: Stored<A>): ((json: string) => A) => {
  const [isValid, decode] = [Schema.is(schema), Schema.decodeUnknownSync(schema)]
  const latest = new Map<string, { readonly json: string; readonly value: A }>()
  return (json) => {
    // A record begins with its id, and comparing a long text is far quicker than hashing it.
    const key = json.slice(0, 48)
    const known = latest.get(key)
    if (known?.json === json) return known.value
    const parsed: unknown = JSON.parse(json)
    // Checking takes half as long as decoding, which is left to say what is wrong.
    const value = isValid(parsed) ? parsed : decode(parsed)
    if (json.length < 16_000) latest.set(key, { json, value })
    if (latest.size > mostRemembered) latest.delete(latest.keys().next().value ?? key)
    return value
  }
}

/** Reads one JSON column. */
export const decoder = <A>(schema: Stored<A>): ((json: string) => Effect.Effect<A, Fault>) => {
  const decode = remembering(schema)
  return (json) => Effect.try({ try: () => decode(json), catch: damaged })
}

/** Reads the `body` of every row of a query. */
export const bodies = <A>(schema: Stored<A>): ((rows: Query<ReadonlyArray<Row>>) => Query<Array<A>>) => {
  const decode = remembering(schema)
  return Effect.flatMap((rows: ReadonlyArray<Row>) =>
    Effect.try({ try: () => rows.map((row) => decode(row.body)), catch: damaged }),
  )
}

export const first = <A>(query: Query<ReadonlyArray<A>>): Query<A | undefined> => Effect.map(query, (all) => all[0])

const deepestMessage = (error: unknown): string => {
  if (!(error instanceof Error)) return String(error)
  // A host with several addresses fails once for each, and the error around those has no message.
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause
  return inner === undefined ? error.message : deepestMessage(inner)
}

const hintFor = (message: string): string =>
  /malformed|not a database/.test(message)
    ? "The file is damaged. Try `loopx export FILE`, then move it away and import that file or a backup."
    : "Check that it is reachable and writable and has free space, then try again."

export const storeFault = (location: string, error: unknown, hint?: string): Fault => {
  const message = Text.redact(deepestMessage(error)).replace(/\.$/, "")
  return new Fault({
    code: "store_unavailable",
    problem: `The store at ${location} failed: ${message}.`,
    hint: hint ?? hintFor(message),
    cause: error,
  })
}

/** An operation on the store at `location`, with the database's failures as ours. */
export const guardedAt =
  (location: string) =>
  <A, E, R>(
    operation: Effect.Effect<A, E | SqlError.SqlError, R>,
  ): Effect.Effect<A, Exclude<E, SqlError.SqlError> | Fault, R> =>
    operation.pipe(
      Effect.catchIf(SqlError.isSqlError, (error) => Effect.fail(storeFault(location, error))),
      Effect.withTracerEnabled(false),
    )

/** The body of a function that only reads or writes the store. */
export type Queries<A, E = never> = Effect.fn.Return<A, E | Fault | SqlError.SqlError>

/** The body of a function that also consults the tables, whose middleware may refuse. */
export type Steps<A, E = never> = Queries<A, E | Refused>

/** The body of a function that may also refuse its input. */
export type Checks<A> = Steps<A, LoopxError>
