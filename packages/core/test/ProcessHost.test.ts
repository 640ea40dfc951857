import { expect, it } from "vitest"
import { amounts, modelFailure } from "../src/ProcessHost.ts"

it.each([
  ["401 Incorrect API key provided", "sign_in"],
  ["No API key found for anthropic.", "sign_in"],
  ["Your access token could not be refreshed because your refresh token has expired.", "sign_in"],
  ["OAuth refresh failed for anthropic: 400 invalid_grant", "sign_in"],
  ["429 insufficient_quota: check your plan", "credits"],
  ["You hit your spend cap set in your workspace.", "credits"],
  ["429 Rate limit reached for this API key", "limit"],
  ["Quota exceeded for quota metric 'Requests per day'", "limit"],
  ["unexpected status 503 Service Unavailable", "outage"],
  ["Connection error.", "outage"],
  ["400 prompt is too long: 200401 tokens, of which 503 are tools", undefined],
  ["API Error: 400 messages.1: text content blocks must be non-empty", undefined],
])("takes %s for %s", (message, cause) => {
  expect(modelFailure(message).cause).toBe(cause)
})

it("believes a host's fields before its words", () => {
  expect(modelFailure("Bad API key", { status: 529 })).toMatchObject({ outcome: "unavailable", cause: "outage" })
  expect(modelFailure("Not logged in", { cause: "limit", resetsAt: 5 })).toMatchObject({ cause: "limit", resetsAt: 5 })
})

it.each([
  ["You have hit your ChatGPT usage limit. Try again in ~42 min.", 42 * 60],
  ["429 Please retry in 31.5s.", 31.5],
  ["429 Your quota will reset after 2h3m4s.", 7384],
  ["Usage limit reached. Try again in 1 day 2 hours.", 93_600],
])("reads the end of a limit from %s", (message, seconds) => {
  expect((modelFailure(message).resetsAt! - Date.now()) / 1000).toBeCloseTo(seconds, -1)
})

it.each(["429 Slow down", "429 Try again in a while", "429 try again in 20ms", "429 try again at 99:99 PM"])(
  "reads no end from %s",
  (message) => expect(modelFailure(message)).not.toHaveProperty("resetsAt"),
)

it("reads each amount by itself, and warns once for each field", () => {
  const { read, warnings } = amounts()
  const usage = { good: 5, quoted: "7", none: null, minus: -1, words: "many", list: [1], empty: "", cached: null }
  const fields = [...Object.keys(usage), "absent", "none"]
  expect(fields.map((field) => read(usage, field))).toEqual([5, 7, 0, 0, 0, 0, 0, 0, 0, 0])
  expect(warnings().map(({ text }) => text.split(" ")[4])).toEqual([
    "quoted",
    "none",
    "minus",
    "words",
    "list",
    "empty",
  ])
  expect(warnings()).toEqual([])
})
