import { existsSync } from "node:fs"
import { join } from "node:path"
import axe from "axe-core"
import type { Browser, Page } from "playwright-core"
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest"
import { gitSandbox, sandbox } from "../support/cli.ts"
import { goal } from "../support/connected.ts"
import { dashboardLink, startDashboard } from "../support/dashboard.ts"
import { launch } from "./browser.ts"

let browser: Browser
/** Uncaught errors, breaches of the content security policy, and requests to anywhere else. */
const trouble: Array<string> = []

beforeAll(async () => void (browser = await launch()))
afterAll(() => browser?.close())
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()))
  expect(trouble.splice(0)).toEqual([])
})

const visit = async (url: string, options = {}) => {
  const page = await browser.newPage(options)
  page.setDefaultTimeout(60_000)
  page.on("pageerror", (error) => trouble.push(error.message))
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && trouble.push(message.text()))
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && trouble.push(request.url()))
  await page.goto(url)
  await page.getByRole("heading", { level: 1 }).waitFor()
  return page
}

const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true })
const tab = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click()
const sees = (page: Page, text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor()

/** Presses Tab until the control with this text has the focus. */
const tabTo = async (page: Page, text: string) => {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab")
    const name = await page.evaluate(() =>
      (document.activeElement?.ariaLabel ?? document.activeElement?.textContent)?.trim(),
    )
    if (name === text) return
  }
  throw new Error(`The keyboard does not reach "${text}".`)
}

describe("a goal with planted markup", () => {
  const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
  const { box, json } = goal("--goal-id csv", gitSandbox({ "markup.txt": `${markup}\n` }))
  const csv = "/goals/csv"
  let server: Awaited<ReturnType<typeof startDashboard>>
  beforeAll(async () => {
    server = await startDashboard(box)
    await server.owner(`${csv}/todos`, { text: `Copy ${markup}`, validation_command: "cat copy.txt" })
    await server.owner(`${csv}/todos`, { text: "Much later", resume_when: "resume_at:30d" })
    await server.owner(`${csv}/gates`, { text: `May I copy ${markup}?`, context: markup, unblocks_todo_id: "1" })
  })

  it("does not let an agent's token approve", async () => {
    const page = await visit(`${server.origin}/#token=${json("token create").token}`)
    await button(page, "Approve").click()
    await sees(page, /only the owner/i)
    expect((await server.owner(`${csv}/gates`)).body.gates).toMatchObject([{ asking: true }])
  })

  it("wakes a sleeping run on an approval by keyboard, and shows its turn as text without a reload", async () => {
    const prompt = join(box.home, "prompt")
    const run = box.spawn(["run", "--host", "exec", "--command", `cat > '${prompt}'; cp markup.txt copy.txt`])
    await run.waitFor(/Waiting/)
    const page = await visit(server.url)
    await page.evaluate("window.sameDocument = true")
    expect(page.url()).not.toContain("token")
    await sees(page, `May I copy ${markup}?`)
    await sees(page, "No turn has run yet")
    expect(await page.title()).toBe("(1) loopx")

    await tabTo(page, "Answer")
    await page.keyboard.type("Yes, verbatim")
    await tabTo(page, "Approve")
    await page.keyboard.press("Enter")
    await sees(page, "Nothing needs you")
    await page.getByRole("link", { name: /Delivered.*Copy <img.*Proven/ }).click()
    await page.locator(".added", { hasText: `+${markup}` }).waitFor()
    await page.locator(".patch", { hasText: "Passed" }).getByText(markup).waitFor()
    await tab(page, "Board")
    await sees(page, `Copy ${markup}`)

    expect(box.read(prompt)).toContain("Yes, verbatim")
    expect(await page.evaluate("[window.sameDocument, window.ran]")).toEqual([true, undefined])
    expect(await page.locator("main img, main script").count()).toBe(0)
    run.child.kill("SIGINT")
    await run.exited
  })

  it("rolls a turn back, and adds, edits and reprioritises a todo", async () => {
    const page = await visit(server.url)
    await tab(page, "Turns")
    await button(page, /Delivered/).click()
    await button(page, "Roll back").click()
    await page.getByRole("dialog").getByRole("button", { name: "Roll back" }).click()
    await button(page, /Rolled back/).waitFor()
    expect(existsSync(join(box.dir, "copy.txt"))).toBe(false)

    await tab(page, "Board")
    await button(page, "Add todo").click()
    await page.keyboard.type("Write the docs")
    await page.keyboard.press("Control+Enter")
    await page.getByRole("link", { name: /Write the docs/ }).click()
    await page.getByLabel("What to do").fill("Write the manual")
    await button(page, "P0").click()
    await button(page, "Save").click()
    await page.getByRole("region", { name: "Open" }).getByRole("link").first().getByText("Write the manual").waitFor()
    expect((await server.owner(`${csv}/should-run`)).body.selected_todo.text).toBe("Write the manual")
  })

  it("pauses, resumes and sets the budget, and defers and rejects a question", async () => {
    const page = await visit(server.url)
    await button(page, "Pause").click()
    await button(page, "Resume").click()
    await button(page, "Pause").waitFor()
    await button(page, "Budget").click()
    await page.getByLabel("Tokens").fill("1.5")
    await button(page, "Save").click()
    await sees(page, "of 1.5M")
    const { limits } = (await server.owner(csv)).body.goal
    expect([limits.max_tokens, limits.max_cost_usd, limits.allowed_slots]).toEqual([1_500_000, 25, undefined])

    await server.owner(`${csv}/gates`, { text: "Is the manual wanted?", unblocks_todo_id: "5" })
    await button(page, "Defer").click()
    await button(page, "A day").click()
    await page.getByText("1 deferred question").click()
    await button(page, "Reject").click()
    await page.getByLabel("Rejecting drops #5").fill("Write a leaflet")
    await button(page, "Confirm rejection").click()
    await page.getByRole("region", { name: "Up next" }).getByText("Write a leaflet").waitFor()
  })

  it("decides only one question on a slow double click", async () => {
    for (const text of ["May I do this?", "May I do that?"])
      await server.owner(`${csv}/gates`, { text, global_gate: true })
    const page = await visit(server.url)
    await button(page, "Approve").first().click()
    await page.getByText("May I do this?").waitFor({ state: "detached" })
    const posts: Array<string> = []
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url()))
    await button(page, "Approve").hover()
    await page.mouse.down({ clickCount: 2 })
    await page.mouse.up({ clickCount: 2 })
    await button(page, "Pause").click()
    await button(page, "Resume").waitFor()
    expect(posts).toEqual([`${server.origin}/api${csv}/pause`])
    await server.owner(`POST ${csv}/resume`)
  })

  it("hides its data while the connection is lost, and comes back with what was typed", async () => {
    const page = await visit(server.url)
    await page.getByLabel("Answer").fill("Half a thought")
    server.process.child.kill("SIGTERM")
    await server.process.exited
    await sees(page, "The connection to loopx is lost")
    expect(await page.getByText("May I do that?").isVisible()).toBe(false)
    json("todo add --text 'Added meanwhile' --priority P0")
    server = await startDashboard(box, ["--port", server.port, "--no-open"])
    await sees(page, "Added meanwhile")
    expect(await page.getByLabel("Answer").inputValue()).toBe("Half a thought")
  })

  it("pages a long lane", async () => {
    box.write({ [join(box.home, "plan.md")]: Array.from({ length: 30 }, (_, n) => `- [x] Old item ${n}\n`).join("") })
    json(`todo import ${join(box.home, "plan.md")}`)
    const page = await visit(server.url)
    await tab(page, "Board")
    const done = page.getByRole("region", { name: "Done" })
    await done.getByRole("button", { name: "Next page" }).click()
    await sees(page, "Old item 7")
    await sees(page, "9–16 of 31")
    expect(await done.getByText("Old item").count()).toBe(8)
  })
})

it("shows a projection gap, and asks for a token when it has none", async () => {
  const { box, json } = goal()
  json("todo add --text Deploy --required-decision-scope production:action:deploy")
  const server = await startDashboard(box)
  const page = await visit(server.origin)
  await page.getByLabel("Token").fill(server.token)
  await page.keyboard.press("Enter")
  await page.getByRole("alert").getByText("This view has a gap").waitFor()
})

describe("the demo's dashboard", () => {
  const box = sandbox()
  const demo = () => box.spawn(["demo", "--dashboard", "--port", "0", "--no-open"], { env: { TMPDIR: box.root } })
  let url: string
  beforeAll(async () => void (url = (await demo().waitFor(dashboardLink))[0].trim()))

  const views: ReadonlyArray<readonly [string, (page: Page) => Promise<unknown>]> = [
    ["overview", (page) => button(page, "Reject").click()],
    ["board", (page) => tab(page, "Board").then(() => sees(page, "Nothing is blocked"))],
    [
      "todo",
      (page) =>
        page
          .getByRole("link", { name: /Announce/ })
          .click()
          .then(() => sees(page, "Its turns")),
    ],
    [
      "turns",
      async (page) => {
        await page.keyboard.press("Escape")
        await tab(page, "Turns")
        await button(page, /Failed.*Guard/).click()
        await sees(page, "Stopped")
        await button(page, /Delivered Write orders/).click()
        await sees(page, "src/csv.js")
      },
    ],
    ["spend", (page) => tab(page, "Spend").then(() => sees(page, "Cap $2.00"))],
    ["why", (page) => tab(page, "Why").then(() => page.locator(".current", { hasText: "operator gate" }).waitFor())],
    [
      "goals",
      (page) =>
        page
          .getByRole("link", { name: /All goals/ })
          .click()
          .then(() => button(page, "Approve").waitFor()),
    ],
  ]

  it.each([
    ["light", 1280],
    ["dark", 360],
  ])(
    "has no serious accessibility finding and no sideways scroll in any view: %s, %i px",
    async (colorScheme, width) => {
      const page = await visit(url, { colorScheme, viewport: { width, height: 800 } })
      await page.evaluate(axe.source)
      for (const [name, reach] of views) {
        await reach(page)
        await page.locator("[aria-busy]").first().waitFor({ state: "detached" })
        const { violations, passes } = await page.evaluate<axe.AxeResults>("axe.run()")
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical")
        expect(
          serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        ).toEqual([])
        expect(passes.map(({ id }) => id)).toContain("color-contrast")
        expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBeLessThanOrEqual(width)
      }
    },
  )

  it("runs to its end once the question is approved", async () => {
    const page = await visit(url)
    await button(page, "Approve").click()
    await sees(page, /^Closed$/)
    await sees(page, "1 claimed")
  })
})
