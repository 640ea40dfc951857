/** Which table to write to and as which app, from the command line and the environment. */
import { InvalidInput } from "@loopx/core"
import { Effect, Redacted } from "effect"
import { variable } from "../shell/environment.ts"

export interface Settings {
  /** The API's origin. */
  readonly baseUrl: string
  readonly appId: string
  readonly appSecret: Redacted.Redacted
  /** Lark's name for the id of a Base. */
  readonly appToken: string
  readonly tableId: string
}

const invalid = (problem: string, hint: string): InvalidInput =>
  new InvalidInput({ code: "lark_settings", problem, hint })

const tableHint =
  "Give --table or LARK_TABLE the table's address, https://….larksuite.com/base/APP_TOKEN?table=TABLE_ID, or APP_TOKEN/TABLE_ID."

const isSafeForSecrets = ({ protocol, hostname }: URL): boolean =>
  protocol === "https:" || (protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(hostname))

export const read = Effect.fnUntraced(function* (
  tableFlag: string | undefined,
): Effect.fn.Return<Settings, InvalidInput> {
  const table = (tableFlag ?? (yield* variable("LARK_TABLE")) ?? "").trim()
  if (table === "") return yield* invalid("No Lark table is named.", tableHint)
  const address = URL.parse(table)
  if (address?.pathname.startsWith("/wiki/")) {
    return yield* invalid(
      "The address of a wiki page does not hold its Base's app token.",
      "Give APP_TOKEN/TABLE_ID. Lark's wiki API gives the app token as the page's obj_token.",
    )
  }
  const ids = address
    ? `${/^\/base\/(\w+)/.exec(address.pathname)?.[1] ?? ""}/${address.searchParams.get("table")}`
    : table
  const [, appToken, tableId] = /^(\w{1,100})\/(tbl\w{1,47})$/.exec(ids) ?? []
  if (appToken === undefined || tableId === undefined)
    return yield* invalid("That is not a Lark Base table.", tableHint)

  const appId = (yield* variable("LARK_APP_ID"))?.trim()
  const appSecret = (yield* variable("LARK_APP_SECRET"))?.trim()
  if (!appId || !appSecret) {
    return yield* invalid(
      `${appId ? "LARK_APP_SECRET" : "LARK_APP_ID"} is not set.`,
      "Set LARK_APP_ID and LARK_APP_SECRET to the credentials of a custom app that may edit the Base.",
    )
  }

  const byRegion = address?.hostname.endsWith(".feishu.cn") ? "https://open.feishu.cn" : "https://open.larksuite.com"
  const base = URL.parse((yield* variable("LARK_BASE_URL")) ?? byRegion)
  if (base === null || !isSafeForSecrets(base)) {
    return yield* invalid(
      "LARK_BASE_URL is not an https address, and the app's secret is sent to it.",
      "Use https://open.larksuite.com or https://open.feishu.cn.",
    )
  }
  return { baseUrl: base.origin, appId, appSecret: Redacted.make(appSecret), appToken, tableId }
})
