// What the real hosts make of a provider's failures, and whose doing loopx takes them for.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { agentRig } from "../support/agents.ts"
import { writeFiles } from "../support/files.ts"
import { goalIn } from "../support/rigGoal.ts"
import { runTurn } from "../support/turn.ts"

const outcomes = { limit: "unavailable", outage: "unavailable" }
const refusal = (status: number, type: string, message: string) => ({ status, error: { type, message } })
const extraUsage = refusal(400, "invalid_request_error", "You're out of extra usage. Add more and keep going.")
const noCredits = { "x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted" }

it.each([
  ["claude", "sign_in", { status: 401 }],
  ["claude", "limit", { status: 429 }],
  ["claude", "outage", { status: 500 }],
  ["claude", "credits", extraUsage],
  ["claude", "sign_in", refusal(400, "invalid_request_error", "This organization has been disabled.")],
  ["claude", "model", refusal(404, "not_found_error", "model: none")],
  ["codex", "sign_in", { status: 401 }],
  ["codex", "limit", { status: 429 }],
  ["codex", "outage", { status: 500 }],
  ["codex", "credits", refusal(429, "insufficient_quota", "No more.")],
  ["codex", "credits", { ...refusal(429, "usage_limit_reached", "No more."), headers: noCredits }],
  ["codex", "model", refusal(400, "", "The 'x' model is not supported when using Codex with a ChatGPT account.")],
  ["pi", "credits", refusal(402, "", "Top up.")],
  ["pi", "credits", extraUsage],
  ["pi", "model", refusal(404, "not_found_error", "model: none")],
  ["pi", "outage", { text: "Half an answer", cut: true }],
] as const)("%s: %s after %j", async (host, cause, reply) => {
  const { end } = await runTurn(await agentRig(host, () => reply), { host })
  expect(end).toMatchObject({ outcome: outcomes[cause] ?? "auth_failed", cause })
})

it.each(["claude", "codex"] as const)("%s: a request that the provider refuses fails the turn", async (host) => {
  const { end } = await runTurn(await agentRig(host, () => ({ status: 400 })), { host })
  expect(end).toEqual({ type: "end", outcome: "failed", detail: expect.stringContaining("A scripted failure.") })
})

it("pi: an error in the middle of Anthropic's stream is an outage", async () => {
  const rig = await agentRig("pi", () => ({ error: { type: "api_error", message: "Please try again." } }))
  const models = JSON.parse(readFileSync(join(rig.home, ".pi/agent/models.json"), "utf8"))
  models.providers.mock.api = "anthropic-messages"
  writeFiles(rig.home, { ".pi/agent/models.json": models })
  expect((await runTurn(rig, { host: "pi" })).end).toMatchObject({ outcome: "unavailable", cause: "outage" })
})

const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds

it("claude: a subscription's limit comes with its end, which the next run knows of", async () => {
  const reset = inSeconds(3600)
  const limit = { status: "rejected", reset: `${reset}`, "representative-claim": "five_hour" }
  const headers = Object.fromEntries(
    Object.entries(limit).map(([key, value]) => [`anthropic-ratelimit-unified-${key}`, value]),
  )
  const rig = await agentRig("claude", () => ({ ...refusal(429, "rate_limit_error", "No more."), headers }))
  delete rig.env.ANTHROPIC_API_KEY
  rig.env.CLAUDE_CODE_OAUTH_TOKEN = "dummy"
  const { end } = await runTurn(rig, { host: "claude" })
  expect(end).toMatchObject({ cause: "limit", resetsAt: reset * 1000, detail: expect.stringContaining("5-hour limit") })

  const { loopx } = await goalIn(rig, "- [ ] Write a\n")
  const run = () => loopx("run", "--host", "claude", "--until-idle")
  expect(await run()).toMatchObject({ turns: 1, outcomes: { released: 1 } })
  const asked = rig.requests.length
  expect((await run()).verdict.scheduler_hint.wake_at).toBe(new Date(reset * 1000).toISOString())
  expect(rig.requests).toHaveLength(asked)
})

it.each([90, 3 * 86_400])("codex: a limit that ends in %i seconds is read from its local time", async (seconds) => {
  const resets_at = inSeconds(seconds)
  const rig = await agentRig("codex", () => ({ status: 429, error: { type: "usage_limit_reached", resets_at } }))
  rig.env.TZ = Intl.DateTimeFormat().resolvedOptions().timeZone
  const { end } = await runTurn(rig, { host: "codex" })
  expect(end).toMatchObject({ cause: "limit", resetsAt: (Math.floor(resets_at / 60) + 1) * 60_000 })
})

it("codex: gives up on a provider that is not there", async () => {
  const rig = await agentRig("codex", [])
  rig.closeModel()
  expect((await runTurn(rig, { host: "codex" })).end).toMatchObject({ outcome: "unavailable", cause: "outage" })
})

it.runIf(process.getuid?.() === 0)("claude: refusing full access to root is a matter of set-up", async () => {
  const { end } = await runTurn(await agentRig("claude", []), { host: "claude", fullAccess: true })
  expect(end).toMatchObject({ outcome: "auth_failed", cause: "setup", detail: expect.stringContaining("root") })
})
