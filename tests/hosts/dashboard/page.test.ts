// The page as a whole: planted markup, the connection, tokens, and every view on a desk and on a phone.
import { join } from "node:path"
import axe from "axe-core"
import type { Page } from "playwright-core"
import { beforeAll, describe, expect, it } from "vitest"
import { gitSandbox, sandbox } from "../../support/cli.ts"
import { goal } from "../../support/connected.ts"
import { dashboardLink, startDashboard } from "../../support/dashboard.ts"
import { type Server, browsing, button, sees, tab, tabTo } from "./browsing.ts"

const visit = browsing()

describe("a goal with planted markup", () => {
  const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
  const { box, json } = goal("--goal-id csv", gitSandbox({ "markup.txt": `${markup}\n` }))
  const csv = "/goals/csv"
  let server: Server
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
    const run = box.spawn([
      "run",
      "--host",
      "exec",
      "--command",
      `cat > '${prompt}'; cp markup.txt copy.txt; cat copy.txt`,
    ])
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
    await page.locator(".check", { hasText: "Passed" }).getByText(markup).waitFor()
    await page.locator(".transcript").getByText(markup).waitFor()
    for (const view of ["Review", "Spend", "Board"]) {
      await tab(page, view)
      await page.locator("[aria-current=page]", { hasText: view }).waitFor()
      await sees(page, `Copy ${markup}`)
    }

    expect(box.read(prompt)).toContain("Yes, verbatim")
    expect(await page.evaluate("[window.sameDocument, window.ran]")).toEqual([true, undefined])
    expect(await page.locator("main img, main script").count()).toBe(0)
    run.child.kill("SIGINT")
    await run.exited
  })

  it("hides its data while the connection is lost, and comes back with what was typed", async () => {
    await server.owner(`${csv}/gates`, { text: "May I do that?", global_gate: true })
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

const smallTargets = () =>
  [...document.querySelectorAll<HTMLElement>("button:not(.skip), input, textarea, summary, nav a")]
    .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map((each) => each.outerHTML)

describe("the demo's dashboard", () => {
  const box = sandbox()
  const demo = () => box.spawn(["demo", "--dashboard", "--port", "0", "--no-open"], { env: { TMPDIR: box.root } })
  let url: string
  beforeAll(async () => void (url = (await demo().waitFor(dashboardLink))[0].trim()))

  const views: ReadonlyArray<readonly [string, (page: Page) => Promise<unknown>]> = [
    ["overview", (page) => button(page, "Reject").click()],
    ["review", (page) => tab(page, "Review").then(() => sees(page, "quotes commas"))],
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
        await sees(page, "Turn 1")
      },
    ],
    [
      "turn",
      (page) =>
        page
          .getByRole("link", { name: /Failed.*Guard/ })
          .click()
          .then(() => sees(page.locator(".transcript"), "Guard stopped it")),
    ],
    ["spend", (page) => tab(page, "Spend").then(() => sees(page, "Cap $2.00"))],
    ["why", (page) => tab(page, "Why").then(() => sees(page.locator(".current"), "operator gate"))],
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
    "has no accessibility finding, no sideways scroll and no raw id in any view: %s, %i px",
    async (colorScheme, width) => {
      const page = await visit(url, { colorScheme, viewport: { width, height: 800 } })
      await page.evaluate(axe.source)
      for (const [name, reach] of views) {
        await reach(page)
        await page.locator("[aria-busy]").first().waitFor({ state: "detached" })
        const { violations, passes } = await page.evaluate<axe.AxeResults>("axe.run()")
        expect(
          violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        ).toEqual([])
        expect(passes.map(({ id }) => id)).toContain("color-contrast")
        expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBeLessThanOrEqual(width)
        expect(await page.locator("body").innerText(), name).not.toMatch(/\b(?:todo|turn)_\d|\dT\d\d:\d\d/)
        if (width < 700) expect(await page.evaluate(smallTargets), name).toEqual([])
      }
    },
  )

  it("reads a chart out on a tap, and draws each machine within its frame, with a label on every arrow", async () => {
    const page = await visit(url, { hasTouch: true, isMobile: true, viewport: { width: 360, height: 740 } })
    await tab(page, "Spend")
    const chart = page.locator(".chart").first()
    await chart.locator("svg").tap({ position: { x: 54, y: 100 } })
    await chart.locator(".cursor").waitFor()
    expect(await chart.locator(".cursor").getAttribute("x")).toBe("52")
    await sees(chart, /: \$[\d.]+ validated, \$[\d.]+ wasted/)

    await tab(page, "Why")
    await button(page, /^Scheduler/).waitFor()
    for (const machine of await page.getByRole("group", { name: "Machine" }).getByRole("button").all()) {
      await machine.tap()
      const name = (await machine.innerText()).split("\n")[0].toLowerCase()
      const diagram = page.getByRole("list", { name: `The ${name} machine` })
      const { overflow, boxes } = await diagram.evaluate((frame) => ({
        overflow: frame.scrollWidth - frame.clientWidth,
        boxes: [...frame.querySelectorAll(".state, .label")].map((each) => each.getBoundingClientRect().toJSON()),
      }))
      const overlap = (a, b) =>
        a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1
      expect([overflow, boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b)))], name).toEqual([0, []])
      if (name === "scheduler") expect(await diagram.locator(".label").allInnerTexts()).toContain("user is next")
    }
  })

  it("runs to its end once the question is approved", async () => {
    const page = await visit(url)
    await button(page, "Approve").click()
    await sees(page, /^Closed$/)
    await sees(page, "4 of 4")
  })
})
