/** The page's files, which hold no data and so need no token, and the ticket that lets a new browser window in. */
import { readFileSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { Fault } from "@loopx/core"
import { Effect, type Layer, Option } from "effect"
import { HttpRouter, HttpServerResponse, Mime } from "effect/http"
import { unauthorized } from "./Access.ts"
import { hashOf } from "./Tokens.ts"

/** The build puts the page beside the bundle that this module is part of. */
const folder = join(import.meta.dirname, "web")

const files = Effect.try({
  try: () => readdirSync(folder).map((name) => ({ name, content: readFileSync(join(folder, name)) })),
  catch: (cause) =>
    new Fault({
      code: "page_missing",
      problem: `The dashboard's page is missing from ${folder}.`,
      hint: "Install loopx again, or run `npm run build` in a checkout.",
      cause,
    }),
})

/**
 * Other users can read a browser's command line, so it gets a `ticket` in place of the token. The page trades that for
 * the token, once.
 */
export const page = (token: string, ticket: string | undefined): Layer.Layer<never, Fault, HttpRouter.HttpRouter> =>
  HttpRouter.use(
    Effect.fnUntraced(function* (router) {
      for (const { name, content } of yield* files) {
        const contentType = Option.getOrUndefined(Mime.getType(name))
        yield* router.add(
          "GET",
          name === "index.html" ? "/" : `/${name}`,
          HttpServerResponse.uint8Array(content, { contentType }),
        )
      }
      const unused = new Set(ticket === undefined ? [] : [hashOf(`Bearer ${ticket}`)])
      yield* router.add("POST", "/ticket", ({ headers }) =>
        Effect.sync(() =>
          unused.delete(hashOf(headers.authorization ?? ""))
            ? HttpServerResponse.jsonUnsafe({ token })
            : unauthorized(),
        ),
      )
    }),
  )
