/** Webhooks of Slack, Lark and Discord. An address is a secret, so it is kept in the user's own folder and never in a project. */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { Fault, InvalidInput } from "@loopx/core"
import { Notifications } from "@loopx/interpreter"
import { Effect, Option, Schema, Stream } from "effect"
import { HttpClient, HttpClientRequest } from "effect/http"
import { loopxHome } from "../shell/environment.ts"
import { layerClient, networkCause, secondsIn } from "../shell/http.ts"

const folder: Effect.Effect<string> = Effect.map(loopxHome, (home) => join(home, "webhooks"))

const fileOf = (secret: string): Effect.Effect<string> => Effect.map(folder, (path) => join(path, basename(secret)))

export const parse = (text: string): Effect.Effect<URL, InvalidInput> => {
  const url = /^https?:\/\/\S+$/i.test(text.trim()) ? URL.parse(text.trim()) : null
  if (url) return Effect.succeed(url)
  return new InvalidInput({
    code: "invalid_webhook",
    problem: "The webhook is not an http or https address.",
    hint: "Copy the whole address, as in https://hooks.slack.com/services/….",
  })
}

export const keep = (secret: string, url: URL): Effect.Effect<void, Fault> =>
  Effect.flatMap(fileOf(secret), (file) =>
    Effect.try({
      try: () => {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
        writeFileSync(file, url.href, { mode: 0o600, flush: true })
      },
      catch: (cause) =>
        new Fault({
          code: "webhook_not_saved",
          problem: `Could not save the webhook's address in ${dirname(file)}: ${networkCause(cause)}.`,
          hint: "Make that folder writable, or set LOOPX_HOME to another.",
        }),
    }),
  )

export const forget = (secret: string): Effect.Effect<void> =>
  Effect.flatMap(fileOf(secret), (file) => Effect.ignore(Effect.try(() => rmSync(file, { force: true }))))

/** Tells whether this machine has a webhook's address. */
export const isHere: Effect.Effect<(secret: string) => boolean> = Effect.map(
  folder,
  (path) => (secret) => existsSync(join(path, basename(secret))),
)

export const addressOf = (secret: string): Effect.Effect<URL | undefined> =>
  Effect.flatMap(fileOf(secret), (file) =>
    Effect.orElseSucceed(
      Effect.try(() => new URL(readFileSync(file, "utf8"))),
      () => undefined,
    ),
  )

export const elsewhere = "Its address is not in this LOOPX_HOME. Deliver from where it was set, or set it again."

/** The three characters with which Slack's links and mentions are written. */
const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

/** Slack shows the blocks, whose plain text it never interprets. Other chats show `text`, and may read `@all` in it. */
const slackMessage = (notice: Notifications.Notice): unknown => {
  const plain = (text: string) => ({ type: "plain_text", text: escaped(text), emoji: false })
  return {
    text: escaped([notice.title, notice.text, notice.next].join("\n")).replaceAll("@", "@\u200b"),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "header", text: plain(notice.title) },
      { type: "section", text: plain(notice.text || notice.title) },
      { type: "context", elements: [plain(notice.next)] },
    ],
    loopx: notice,
  }
}

/** The service is known by its address's path, which stays the same on its regional hosts and behind a proxy. */
const messageOf = ({ pathname }: URL, notice: Notifications.Notice): unknown => {
  const text = [notice.title, notice.text, notice.next].join("\n")
  // Lark reads `<at …>` as a mention, and shows an entity as it is.
  if (pathname.includes("/open-apis/bot/"))
    return { msg_type: "text", content: { text: text.replaceAll("<", "<\u200b") } }
  if (!/\/api(?:\/v\d+)?\/webhooks\/\d+\/[^/]+\/?$/.test(pathname)) return slackMessage(notice)
  const content = text
    .replace(/[\\*_~`|[\]<>#]/g, "\\$&")
    .slice(0, 2000)
    .toWellFormed()
  return { content, allowed_mentions: { parse: [] } }
}

/** Lark and its like refuse a message under status 200, with a code in the body. */
const refusalIn = (body: string): number | undefined =>
  Option.getOrUndefined(
    Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Struct({ code: Schema.Finite, msg: Schema.String })))(
      body,
    ).pipe(
      Option.map(({ code }) => code),
      Option.filter((code) => code !== 0 && code !== 200),
    ),
  )

export const post = Effect.fnUntraced(
  function* (secret: string, notice: Notifications.Notice) {
    const url = yield* addressOf(secret)
    if (url === undefined) return yield* new Notifications.Undelivered({ reason: elsewhere })
    const response = yield* HttpClient.execute(
      HttpClientRequest.bodyJsonUnsafe(HttpClientRequest.post(url), messageOf(url, notice)),
    ).pipe(
      Effect.mapError(
        (error) => new Notifications.Undelivered({ reason: `Could not reach ${url.host}: ${networkCause(error)}.` }),
      ),
    )
    const start = yield* Stream.runHead(Stream.decodeText(response.stream)).pipe(
      Effect.timeout("1 second"),
      Effect.orElseSucceed(Option.none<string>),
    )
    const refusal = refusalIn(Option.getOrElse(start, () => ""))
    if (refusal !== undefined) {
      return yield* new Notifications.Undelivered({ reason: `${url.host} refused the message with code ${refusal}.` })
    }
    if (response.status >= 200 && response.status < 300) return
    // Slack names the fault in one word, such as `channel_is_archived`. A longer body may quote the address.
    const word = Option.filter(start, (text) => /^[a-z]+(?:_[a-z]+){1,6}$/.test(text) && !url.href.includes(text))
    return yield* new Notifications.Undelivered({
      reason: `${url.host} answered ${[response.status, ...Option.toArray(word)].join(" ")}.`,
      retryAfterMs: secondsIn(response.headers["retry-after"]),
    })
  },
  Effect.provide(layerClient),
  // A request's span holds its address.
  Effect.withTracerEnabled(false),
)
