/** One table of a Lark Base, over the Bitable v1 API: tokens, paging, batches, pacing and retries. */
import { randomUUID } from "node:crypto"
import { Fault, Text } from "@loopx/core"
import { Array as Arr, Clock, Data, Effect, Option, Redacted, Schedule, Schema, Stream } from "effect"
import { HttpClient, HttpClientRequest } from "effect/http"
import { networkCause, secondsIn } from "../shell/http.ts"
import type { Settings } from "./Settings.ts"

export const Field = Schema.Struct({
  field_name: Schema.String,
  type: Schema.Int,
  is_primary: Schema.optional(Schema.Boolean),
})
export type Field = typeof Field.Type

export const Row = Schema.Struct({ record_id: Schema.String, fields: Schema.Record(Schema.String, Schema.Unknown) })
export type Row = typeof Row.Type

/** `null` empties a cell. A date is in epoch milliseconds. */
export type Cells = Readonly<Record<string, string | number | null>>

export interface NewField extends Field {
  readonly property?: { readonly options: ReadonlyArray<{ readonly name: string }> } | undefined
}

export interface Table {
  readonly fields: Effect.Effect<ReadonlyArray<Field>, Fault>
  readonly rows: (fieldNames: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Row>, Fault>
  readonly addField: (field: NewField) => Effect.Effect<void, Fault>
  readonly create: (rows: ReadonlyArray<{ readonly fields: Cells }>) => Effect.Effect<void, Fault>
  readonly update: (rows: ReadonlyArray<Row & { readonly fields: Cells }>) => Effect.Effect<void, Fault>
}

// Feishu takes 1,000 records in one write and Lark 500. The tightest rate among these calls is ten a second.
const recordsPerRequest = 500
const fieldsPerPage = 100
const writeSpacing = "100 millis"
const renewalMarginMs = 3 * 60_000
const longestWaitMs = 60_000

const staleToken = [99991663, 99991664, 99991671]
const alreadyCommitted = 1254608
/** Too fast (twice), a concurrent write, a copy under way, data not ready, internal errors, a time-out. */
const transient = [99991400, 1254290, 1254291, 1254036, 1254607, 1254002, 1255001, 1255002, 1255040]

const hints: ReadonlyArray<readonly [ReadonlyArray<number>, string]> = [
  [[1254003, 1254004, 1254040, 1254041], "Check the table's address, and whether the Base is on Lark or on Feishu."],
  [[1254302, 1254304, 91403], "Add the app to the Base, with the right to edit it."],
  [[99991672], "Give the app the scope bitable:app, and publish that version of it."],
  [[1254103], "The table is full. Delete rows, or sync to another table."],
]

/** `code` is Lark's, and is left out when the answer was not Lark's. */
class Failure extends Data.TaggedError("Failure")<{
  readonly detail: string
  readonly retry: boolean
  readonly code?: number
  readonly waitMs?: number | undefined
  readonly hint?: string
}> {}

const decodeEnvelope = Schema.decodeUnknownOption(
  Schema.Struct({ code: Schema.Int, msg: Schema.optional(Schema.String) }),
)
const Token = Schema.Struct({
  tenant_access_token: Schema.String.check(Schema.isPattern(/^\S+$/)),
  expire: Schema.Finite,
})

const pageOf = <A>(item: Schema.Decoder<A>) =>
  Schema.Struct({
    data: Schema.Struct({
      items: Schema.optional(Schema.NullOr(Schema.Array(item))),
      has_more: Schema.optional(Schema.Boolean),
      page_token: Schema.optional(Schema.NullOr(Schema.String)),
    }),
  })

const backoff = Schedule.exponential("250 millis").pipe(
  Schedule.setInputType<Failure>(),
  Schedule.addDelay(({ input }) => Effect.succeed(Math.min(input.waitMs ?? 0, longestWaitMs))),
)

export const open = Effect.fnUntraced(function* (
  settings: Settings,
): Effect.fn.Return<Table, never, HttpClient.HttpClient> {
  const client = yield* HttpClient.HttpClient
  const appSecret = Redacted.value(settings.appSecret)
  const tableUrl = `${settings.baseUrl}/open-apis/bitable/v1/apps/${settings.appToken}/tables/${settings.tableId}`
  let token: { readonly value: string; readonly renewAt: number } | undefined

  const withoutSecrets = (text: string): string =>
    [appSecret, token?.value ?? appSecret].reduce((masked, secret) => masked.replaceAll(secret, "[redacted]"), text)

  // Lark reports most failures in the body, often with status 200.
  const exchange = Effect.fnUntraced(function* <A>(
    request: HttpClientRequest.HttpClientRequest,
    answer: Schema.Decoder<A>,
  ): Effect.fn.Return<A, Failure> {
    const { response, body } = yield* client.execute(request).pipe(
      Effect.flatMap((response) =>
        Effect.map(
          Effect.orElseSucceed(response.json, () => null),
          (body) => ({ response, body }),
        ),
      ),
      Effect.timeout("60 seconds"),
      Effect.mapError((error) => new Failure({ detail: networkCause(error), retry: true })),
    )
    const { status, headers } = response
    const waitMs = status === 200 ? undefined : secondsIn(headers["x-ogw-ratelimit-reset"] ?? headers["retry-after"])
    const envelope = Option.getOrUndefined(decodeEnvelope(body))
    if (envelope === undefined) {
      const retry = status === 200 || status === 429 || status >= 500
      return yield* new Failure({ detail: `HTTP ${status} without an answer from Lark`, retry, waitMs })
    }
    const { code, msg = "" } = envelope
    if (code !== 0) {
      const detail = `${Text.oneLine(withoutSecrets(msg), 200)} (code ${code})`
      const retry = status === 429 || transient.includes(code) || staleToken.includes(code)
      return yield* new Failure({
        detail,
        code,
        retry,
        waitMs: status === 429 || code === 99991400 ? waitMs : undefined,
      })
    }
    return yield* Effect.mapError(
      Schema.decodeUnknownEffect(answer)(body),
      () => new Failure({ detail: "an answer in an unknown form", retry: false }),
    )
  })

  const currentToken = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    if (token !== undefined && now < token.renewAt) return token.value
    const request = HttpClientRequest.post(`${settings.baseUrl}/open-apis/auth/v3/tenant_access_token/internal`).pipe(
      HttpClientRequest.bodyJsonUnsafe({ app_id: settings.appId, app_secret: appSecret }),
    )
    const granted = yield* Effect.mapError(exchange(request, Token), (failure) =>
      failure.retry
        ? failure
        : new Failure({
            detail: failure.detail,
            retry: false,
            hint: "Check LARK_APP_ID and LARK_APP_SECRET, and whether the app is on Lark or on Feishu.",
          }),
    )
    token = { value: granted.tenant_access_token, renewAt: now + granted.expire * 1000 - renewalMarginMs }
    return token.value
  })

  const call = <A>(
    request: HttpClientRequest.HttpClientRequest,
    answer: Schema.Decoder<A>,
  ): Effect.Effect<A, Failure> =>
    currentToken.pipe(
      Effect.flatMap((bearer) => exchange(HttpClientRequest.bearerToken(request, bearer), answer)),
      Effect.tapError(({ code = 0 }) =>
        Effect.sync(() => {
          if (staleToken.includes(code)) token = undefined
        }),
      ),
      Effect.retry({ schedule: backoff, times: 5, while: ({ retry }) => retry }),
    )

  const explained = (action: string): (<A>(self: Effect.Effect<A, Failure>) => Effect.Effect<A, Fault>) =>
    Effect.mapError(
      ({ detail, code = 0, hint }: Failure) =>
        new Fault({
          code: "lark_failed",
          problem: `Could not ${action} at ${new URL(settings.baseUrl).host}: ${detail}.`,
          hint:
            hint ??
            hints.find(([codes]) => codes.includes(code))?.[1] ??
            "Run it again: it writes only what is still missing.",
        }),
    )

  const pages = <A>(request: HttpClientRequest.HttpClientRequest, item: Schema.Decoder<A>) =>
    Stream.paginate("", (pageToken) =>
      Effect.flatMap(
        call(pageToken ? HttpClientRequest.setUrlParam(request, "page_token", pageToken) : request, pageOf(item)),
        ({ data: { items, has_more, page_token } }) =>
          // Stopping early would make rows look missing, and they would be created again.
          has_more && (!page_token || page_token === pageToken)
            ? Effect.fail(new Failure({ detail: "a page that leads to no next page", retry: false }))
            : Effect.succeed([items ?? [], Option.fromNullishOr(has_more ? page_token : undefined)] as const),
      ),
    ).pipe(Stream.runCollect)

  const post = (path: string, urlParams: Record<string, string | number>, body: unknown) =>
    HttpClientRequest.bodyJsonUnsafe(HttpClientRequest.post(`${tableUrl}/${path}`, { urlParams }), body)

  // Every try of one write carries the same token, so a write whose answer was lost is not made twice.
  const write = (path: string, body: unknown): Effect.Effect<void, Failure> =>
    Effect.suspend(() => call(post(path, { client_token: randomUUID() }, body), Schema.Unknown)).pipe(
      Effect.catchIf(
        ({ code }) => code === alreadyCommitted,
        () => Effect.void,
      ),
      Effect.andThen(Effect.sleep(writeSpacing)),
    )

  // One after another: a table refuses concurrent writes.
  const inBatches = (path: string, rows: ReadonlyArray<unknown>): Effect.Effect<void, Failure> =>
    Effect.forEach(Arr.chunksOf(rows, recordsPerRequest), (records) => write(path, { records }), { discard: true })

  return {
    fields: pages(HttpClientRequest.get(`${tableUrl}/fields`, { urlParams: { page_size: fieldsPerPage } }), Field).pipe(
      explained("read the table's fields"),
    ),
    rows: (field_names) =>
      pages(post("records/search", { page_size: recordsPerRequest }, { field_names }), Row).pipe(
        explained("read the table's rows"),
      ),
    addField: (field) => write("fields", field).pipe(explained(`add the field "${field.field_name}"`)),
    create: (rows) => inBatches("records/batch_create", rows).pipe(explained("add rows")),
    update: (rows) => inBatches("records/batch_update", rows).pipe(explained("update rows")),
  }
})
