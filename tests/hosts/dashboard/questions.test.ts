// What needs the owner: questions, caps and the controls of a goal.
import type { Page } from "playwright-core"
import { expect, it } from "vitest"
import { sandbox } from "../../support/cli.ts"
import { button, closed, eventually, focused, goalsIn, sees, tab, tabTo } from "./browsing.ts"

const goal = goalsIn(sandbox())
const question = (page: Page, text: string) => page.getByRole("article").filter({ hasText: text })
const allGoals = (page: Page) => page.getByRole("link", { name: /All goals/ }).click()

it("moves nothing under the pointer when questions come and go", async () => {
  const [other, mine] = [await goal("ahead"), await goal("steady")]
  for (const text of ["Above mine?", "Mine?"]) await mine.api("/gates", { text, global_gate: true })
  const page = await mine.open()
  await allGoals(page)
  await page.getByRole("heading", { name: "All goals" }).waitFor()
  const approve = button(question(page, "Steady").last(), "Approve")
  await question(page, "Steady").last().getByLabel("Answer").fill("Half an answer")
  await approve.hover()
  const place = await approve.boundingBox()

  await other.api("/gates", { text: "From another goal?", global_gate: true })
  await sees(page, "From another goal?")
  await mine.api("POST /gates/1/approve")
  await sees(page, "It was settled elsewhere")
  expect(await approve.boundingBox()).toEqual(place)
  await page.mouse.down()
  await page.mouse.up()
  await eventually(async () => (await mine.api("/todos/2")).reason).toBe("Half an answer")

  await question(page, "From another goal?").getByLabel("Answer").fill("Too late")
  await other.api("POST /gates/1/approve")
  await sees(page, "Your text was not sent")
  expect(await question(page, "From another goal?").getByLabel("Answer").inputValue()).toBe("Too late")
})

it("says all that a question holds, and what Reject then does", async () => {
  const { api, open, plan } = await goal("holds")
  plan(Array.from({ length: 14 }, (_, index) => `- [ ] Step ${index + 1}.\n`).join(""))
  await api("/gates", { text: "About everything?" })
  await api("/gates", { text: "About the second?", unblocks_todo_id: "2" })
  const page = await open()
  const [wide, narrow] = [question(page, "About everything?"), question(page, "About the second?")]
  await sees(wide, "All work on this goal: 14 todos")
  await sees(wide, "Rejecting drops nothing: all work starts")
  await sees(narrow, "Rejecting drops #2. The todos after it then run without it.")
  await button(narrow, "Show all the others").click()
  await eventually(() => narrow.locator(".holds a").count()).toBe(13)

  expect((await api("/should-run")).should_run).toBe(false)
  for (const card of [narrow, wide]) {
    await button(card, "Reject").click()
    await button(card, "Confirm rejection").click()
    await card.waitFor({ state: "detached" })
  }
  expect((await api("/should-run")).should_run).toBe(true)
  expect([await api("/todos/2"), await api("/todos/3")]).toMatchObject([
    { status: "superseded" },
    { waits_for: ["todo_001"] },
  ])
})

it("shows a deferred question alike everywhere, and keeps its answer for later", async () => {
  const { api, json, open, nextPrompt } = await goal("later")
  await api("/todos", { text: "Deploy" })
  await api("/gates", { text: "May I deploy?", unblocks_todo_id: "1" })
  const page = await open()
  await page.getByLabel("Answer").fill("Only to staging")
  await button(page, "Defer").click()
  await button(page, "A day").click()
  await sees(page, "Question deferred")
  await sees(page, "Nothing needs you now")
  expect(await focused(page)).toBe("Defer")
  await tab(page, "Board")
  await sees(page.locator(".todo"), "Question deferred")
  expect(json("status").goals[0].held).toMatchObject([{ todo_id: "todo_002", kind: "deferred" }])
  await allGoals(page)
  await sees(question(page, "May I deploy?"), "Question deferred")
  await button(question(page, "May I deploy?"), "Approve").click()
  await sees(page, "Approved.")
  expect(await nextPrompt()).toContain("Only to staging")
})

it("is answered by keyboard, and keeps the focus", async () => {
  const { api, open } = await goal("keys")
  for (const text of ["One?", "Two?"]) await api("/gates", { text, global_gate: true })
  const page = await open()
  await sees(page, "Two?")
  await tabTo(page, "Reject")
  await page.keyboard.press("Enter")
  await page.getByLabel("instead").fill("Not this")
  await page.keyboard.press("Escape")
  await button(page, "Confirm rejection").waitFor({ state: "detached" })
  expect(await focused(page)).toBe("Reject")

  await question(page, "One?").getByLabel("Answer").fill("By all means")
  await page.keyboard.press("Control+Enter")
  await question(page, "One?").waitFor({ state: "detached" })
  expect(await api("/todos/1")).toMatchObject({ decision_outcome: "approve", reason: "By all means" })
  expect(await focused(page)).toContain("Two?")
  await tabTo(page, "Reject")
  await page.keyboard.press("Enter")
  await page.getByLabel("instead").fill("Write a leaflet")
  await page.keyboard.press("Control+Enter")
  await sees(page.getByRole("region", { name: "Up next" }), "Write a leaflet")
})

it("takes a slow double click as one press", async () => {
  const { api, open } = await goal("double")
  for (const text of ["This?", "That?"]) await api("/gates", { text, global_gate: true })
  const page = await open()
  const posts: Array<string | undefined> = []
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url().split("/").at(-1)))
  const clickAgain = async () => {
    await page.mouse.down({ clickCount: 2 })
    await page.mouse.up({ clickCount: 2 })
  }
  await button(page, "Approve").first().click()
  await question(page, "This?").waitFor({ state: "detached" })
  await clickAgain()
  await button(page, "Pause").click()
  await button(page, "Resume").click({ trial: true })
  await clickAgain()
  await button(page, "Budget").click()
  await sees(page, "These caps hold")
  expect(posts).toEqual(["approve", "pause"])
  await page.keyboard.press("Escape")
  await button(page, "Resume").click()
  await button(page, "Pause").waitFor()
})

it("agrees with the quota during a turn, needs its owner at the cap, and reads a budget as the command line does", async () => {
  const { api, json, open, nextPrompt } = await goal("cap", "--max-cost-usd 9")
  await api("/todos", { text: "Costly", validation_command: "false" })
  await nextPrompt()
  await api("/turns/1/settle", { usage: { cost_usd: 0.5 } })
  await nextPrompt()
  await api("/turns/2/renew", { usage: { cost_usd: 9 } })
  const page = await open("spend", { timezoneId: "Asia/Tokyo", locale: "en-GB" })
  const totals = () => page.locator(".figures b").allInnerTexts()
  await eventually(async () => (await totals())[0]).toBe("$9.50")
  expect(json("quota should-run").quota.cost_usd).toBe(9.5)
  await sees(page, "$9.00 running")
  await sees(page.getByRole("region", { name: "By todo" }).getByRole("link", { name: /Costly/ }), "$9.50")

  const { settled_at } = await api("/turns/2/settle", {})
  const lifts = Date.parse(settled_at) + 86_400_000
  expect(json("quota should-run").scheduler_hint.wake_at).toBe(new Date(lifts).toISOString())
  const inTokyo = new Date(Math.ceil(lifts / 60_000) * 60_000 + 9 * 3_600_000).toISOString().slice(11, 16)
  const resumes = new RegExp(`Work can resume at \\d+ \\w+, 0?${inTokyo.replace(/^0/, "")},`)
  await tab(page, "Why")
  await sees(page, resumes)
  await tab(page, "Overview")
  await sees(page.getByRole("region", { name: "Needs you" }), resumes)
  expect(await page.getByText("Nothing needs you").count()).toBe(0)

  await button(page, "Raise the cap").click()
  for (const [typed, problem] of [
    ["1.500", "is an ambiguous amount"],
    ["2000000", "The cap on money cannot be 2000000"],
  ]) {
    await page.getByLabel("Money").fill(typed)
    await button(page, "Save").click()
    await sees(page, problem)
  }
  await page.getByLabel("Money").fill("13,50")
  await page.getByLabel("Tokens").fill("1,5M")
  await page.getByLabel("Time").fill("1h30m")
  await button(page, "Save").click()
  await closed(page)
  await sees(page, "Nothing needs you")
  const { limits } = (await api("/")).goal
  expect(limits).toMatchObject({ max_cost_usd: 13.5, max_tokens: 1_500_000, max_time_ms: 5_400_000 })
  expect(limits.allowed_slots).toBeUndefined()

  await api("PATCH /", { window_hours: 0.001 })
  await tab(page, "Spend")
  await eventually(async () => (await totals())[0]).toBe("$0.00")
  expect([(await totals())[2], json("quota should-run").quota.cost_usd]).toEqual(["$9.50", 0])
})

it("stays signed in when a link's token is cut off, and says so", async () => {
  const { open, server } = await goal("links")
  const page = await open()
  await page.goto(server.url.slice(0, -5))
  await sees(page, /not valid.*You are still signed in/)
  await page.goto("about:blank")
  await page.goto(server.url.slice(0, -5))
  await sees(page, /not valid.*You are still signed in/)
  await sees(page, "Goal links")

  await page.evaluate("localStorage.clear()")
  await page.goto(server.url.slice(0, -5))
  await sees(page.locator(".sign-in"), "It may have been cut off")
  await page.getByLabel("Token").fill("loopx_owner_0")
  await page.keyboard.press("Enter")
  await sees(page, "That token is not valid")
  await page.getByLabel("Token").fill(server.url)
  await page.keyboard.press("Enter")
  await sees(page, "Goal links")
})
