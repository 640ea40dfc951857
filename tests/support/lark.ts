/** A stand-in for one table of a Lark Base, with the limits, error codes and cell formats that Lark documents. */
import { type Answer, type Received, receiver } from "./receiver.ts"

type Row = { record_id: string; fields: Record<string, unknown> }

export const appSecret = "s3cr3t-of-the-app"
const tablePath = "/open-apis/bitable/v1/apps/bascnApp/tables/tblTodos/"
const uuid = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/

export const refusal = (code: number, msg: string, status = 200): Answer => ({ status, body: { code, msg } })
const success = (data: unknown): Answer => ({ body: { code: 0, msg: "success", data } })

export const larkTable = async () => {
  const table = {
    fields: [{ field_name: "Text", type: 1, is_primary: true }] as Array<{
      field_name: string
      type: number
      is_primary?: boolean
    }>,
    rows: [] as Array<Row>,
    tokens: new Set<string>(),
    tokenSeconds: 7200,
    /** Stands between the client and the table. `serve` does the request and gives the usual answer. */
    meddle: (_action: string, serve: () => Answer): Answer => serve(),
  }
  const committed = new Set<string>()
  let serial = 0
  const typeOf = (name: string) => table.fields.find((field) => field.field_name === name)?.type

  const page = (all: Array<unknown>, query: URLSearchParams, most: number) => {
    const [from, size] = [Number(query.get("page_token") ?? 0), Number(query.get("page_size") ?? 20)]
    if (size > most) return refusal(99992402, "field validation failed", 400)
    const has_more = from + size < all.length
    return success({
      items: all.slice(from, from + size),
      has_more,
      page_token: has_more ? `${from + size}` : undefined,
    })
  }

  const shown = (name: string, value: unknown) =>
    typeOf(name) === 1
      ? String(value)
          .split(/(?=https?:)/)
          .map((text) => ({ type: "text", text }))
      : value

  const write = (action: string, records: Array<Row>) => {
    if (records.length > 500) return refusal(1254104, "RecordAddOnceExceedLimit")
    for (const [name, value] of records.flatMap(({ fields }) => Object.entries(fields))) {
      if (typeOf(name) === undefined) return refusal(1254045, "FieldNameNotFound")
      if (value !== null && typeof value !== (typeOf(name) === 5 ? "number" : "string"))
        return refusal(1254060, "ConvFail")
    }
    for (const { record_id, fields } of records) {
      if (action === "records/batch_create") table.rows.push({ record_id: `rec${++serial}`, fields })
      else Object.assign(table.rows.find((row) => row.record_id === record_id)!.fields, fields)
    }
    return success({ records })
  }

  const serve = (action: string, { method, url, headers, json }: Received): Answer => {
    if (action === "/open-apis/auth/v3/tenant_access_token/internal") {
      if (json.app_secret !== appSecret) return refusal(10014, `app secret invalid: ${json.app_secret}`)
      table.tokens.add(`t-${++serial}`)
      return { body: { code: 0, msg: "ok", tenant_access_token: `t-${serial}`, expire: table.tokenSeconds } }
    }
    if (!table.tokens.has(headers.authorization?.replace("Bearer ", "") ?? ""))
      return refusal(99991663, "Invalid token", 400)
    if (action.startsWith("/")) return refusal(1254041, "TableIdNotFound")
    if (action === "fields" && method === "GET") return page(table.fields, url.searchParams, 100)
    if (action === "records/search") {
      if (!json.field_names.every(typeOf)) return refusal(1254024, "InvalidFieldNames")
      const rows = table.rows.map(({ record_id, fields }) => {
        const filled = json.field_names.filter((name: string) => (fields[name] ?? null) !== null)
        return {
          record_id,
          fields: Object.fromEntries(filled.map((name: string) => [name, shown(name, fields[name])])),
        }
      })
      return page(rows, url.searchParams, 500)
    }
    const token = url.searchParams.get("client_token") ?? ""
    if (!uuid.test(token)) return refusal(1254037, "Invalid client token", 400)
    if (committed.has(token)) return refusal(1254608, "Same API requests are submitted repeatedly.", 403)
    committed.add(token)
    if (action !== "fields") return write(action, json.records)
    if (typeOf(json.field_name)) return refusal(1254014, "FieldNameDuplicated")
    table.fields.push(json)
    return success({ field: json })
  }

  const actionOf = ({ url }: Received) => url.pathname.replace(tablePath, "")
  const { url, requests } = await receiver((request) =>
    table.meddle(actionOf(request), () => serve(actionOf(request), request)),
  )
  return Object.assign(table, {
    env: { LARK_BASE_URL: url, LARK_APP_ID: "cli_test", LARK_APP_SECRET: appSecret, LARK_TABLE: "bascnApp/tblTodos" },
    requests,
    writes: () => requests.filter((request) => request.url.searchParams.has("client_token")),
  })
}
