/** Requests to outside services. */
import * as Http from "node:http"
import * as Https from "node:https"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import { Layer } from "effect"
import type { HttpClient } from "effect/http"

/**
 * Unlike `fetch`, this follows no redirect, and a request that is given up leaves no socket to keep the process alive.
 * The global agents are the ones that obey `NODE_USE_ENV_PROXY`.
 */
export const layerClient: Layer.Layer<HttpClient.HttpClient> = Layer.provide(
  NodeHttpClient.layerNodeHttpNoAgent,
  Layer.sync(NodeHttpClient.HttpAgent, () => ({ http: Http.globalAgent, https: Https.globalAgent })),
)

/** Why a request got no answer. The error's own message is left out, because it quotes the address. */
export const networkCause = (error: unknown): string => {
  if (!(error instanceof Error)) return "the connection failed"
  if (error.name === "TimeoutError") return "no answer in time"
  return "code" in error && typeof error.code === "string" ? error.code : networkCause(error.cause)
}

/** A header that gives a number of seconds, in milliseconds. */
export const secondsIn = (header: string | undefined): number | undefined =>
  header !== undefined && /^\d{1,9}$/.test(header) ? Number(header) * 1000 : undefined
