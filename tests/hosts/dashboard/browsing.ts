/** One browser for a test file, and ways to use the page as its owner would. */
import type { Browser, Locator, Page } from "playwright-core"
import { afterAll, afterEach, beforeAll, expect } from "vitest"
import type { Sandbox } from "../../support/cli.ts"
import { words } from "../../support/connected.ts"
import { startDashboard } from "../../support/dashboard.ts"
import { launch } from "../browser.ts"

export type Server = Awaited<ReturnType<typeof startDashboard>>

/** Gives `visit`. A test fails on an uncaught error, a breach of the content policy, or a request to anywhere else. */
export const browsing = () => {
  let browser: Browser
  const trouble: Array<string> = []
  beforeAll(async () => void (browser = await launch()))
  afterAll(() => browser?.close())
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()))
    expect(trouble.splice(0)).toEqual([])
  })
  return async (url: string, options = {}) => {
    const page = await browser.newPage(options)
    page.setDefaultTimeout(45_000)
    page.on("pageerror", (error) => trouble.push(error.message))
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && trouble.push(message.text()))
    page.on("request", (sent) => new URL(sent.url()).origin !== new URL(url).origin && trouble.push(sent.url()))
    await page.goto(url)
    await page.getByRole("heading", { level: 1 }).waitFor()
    return page
  }
}

/** One server for a test file. Each call of the result connects a goal of its own there. */
export const goalsIn = (box: Sandbox) => {
  const visit = browsing()
  let server: Server | undefined
  return async (id: string, flags = "") => {
    const json = (line: string) => box.json([...words(line), "--goal-id", id])
    json(`connect --objective 'Goal ${id}' ${flags}`)
    const { origin, token, owner } = (server ??= await startDashboard(box))
    const address = (view: string) => `${origin}/#/goals/${id}/${view}`
    const storageState = { cookies: [], origins: [{ origin, localStorage: [{ name: "loopx-token", value: token }] }] }
    /** A line is as `client` takes it, with its path under the goal. */
    const api = async (line: string, body?: unknown) => {
      const answer = await owner(line.replace("/", `/goals/${id}/`).replace(/\/$/, ""), body)
      expect(answer.status, JSON.stringify(answer.body)).toBe(200)
      return answer.body
    }
    return {
      json,
      api,
      address,
      server,
      open: (view = "overview", options = {}) => visit(address(view), { storageState, ...options }),
      plan: (text: string, planFlags = "") =>
        box.json([...words(`todo import - ${planFlags}`), "--goal-id", id], { input: text }),
      /** Begins a turn, and gives its prompt. */
      nextPrompt: async (): Promise<string> => (await api("/turns", {})).prompt,
    }
  }
}

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true })
export const tab = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click()
export const sees = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor()
export const closed = (page: Page) => page.getByRole("dialog").waitFor({ state: "detached" })

export const eventually = <A>(read: () => A | Promise<A>) => expect.poll(read, { timeout: 45_000 })

/** The name of whatever has the focus. */
export const focused = (page: Page) =>
  page.evaluate(() => {
    const element = document.activeElement
    return element === document.body ? "nothing" : (element?.ariaLabel ?? element?.textContent)?.trim()
  })

/** Presses Tab until the control with this name has the focus. */
export const tabTo = async (page: Page, name: string) => {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab")
    if ((await focused(page)) === name) return
  }
  throw new Error(`The keyboard does not reach "${name}".`)
}
