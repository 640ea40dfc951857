// The board and a todo's dialog: nothing that was typed is lost, and the address says where one is.
import type { Page } from "playwright-core"
import { expect, it } from "vitest"
import { sandbox } from "../../support/cli.ts"
import { button, closed, eventually, focused, goalsIn, sees, tab } from "./browsing.ts"

const goal = goalsIn(sandbox())
const card = (page: Page, text: string | RegExp) => page.locator(".todo").getByRole("link", { name: text })
const list = (length: number) => Array.from({ length }, (_, index) => `- [ ] Step ${index + 1}.\n`).join("")

it("saves what was typed with Reopen, Accept, Mark as done and Drop", async () => {
  const { api, json, open, nextPrompt } = await goal("moves")
  for (const text of ["Stuck", "By hand", "Needless"]) await api("/todos", { text })
  await api("/todos/1/block", { reason: "No key" })
  const idea = json("todo suggest --text Idea").todo_id
  const page = await open("board")
  for (const [text, move] of [
    ["Stuck", "Reopen"],
    ["Idea", "Accept"],
    ["By hand", "Mark as done"],
    ["Needless", "Drop"],
  ]) {
    await card(page, text).click()
    await page.getByLabel("Note for the agent").fill(`A note with ${move}`)
    await page.getByLabel("Background for the agent").fill(`Background with ${move}`)
    await button(page, move).click()
    await closed(page)
  }
  expect(await api(`/todos/${idea}`)).toMatchObject({
    status: "open",
    context: "Background with Accept",
    notes: [{ text: "A note with Accept" }],
  })
  expect(await api("/todos/2")).toMatchObject({ status: "done", context: "Background with Mark as done" })
  expect(JSON.stringify(await api("/journal"))).toContain("A note with Mark as done")
  expect(await api("/todos/3")).toMatchObject({ context: "Background with Drop", reason: "A note with Drop" })
  expect(await nextPrompt()).toMatch(/^(?=.*A note with Reopen)(?=.*Background with Reopen)/s)

  await card(page, "Needless").click()
  await sees(page, "#3 · Dropped")
  expect(await page.locator("body").innerText()).not.toMatch(/superseded|todo_\d/i)
})

it("keeps an edit through Escape, a reload, a newer edit and the todo finishing", async () => {
  const { api, open } = await goal("edits")
  await api("/todos", { text: "First words" })
  const page = await open("board?todo=1")
  const text = page.getByLabel("What to do")
  await text.fill("My words")
  await page.keyboard.press("Escape")
  await closed(page)
  await page.reload()
  await card(page, "First words").click()
  expect(await text.inputValue()).toBe("My words")

  await api("PATCH /todos/1", { text: "Their words", priority: "P1" })
  await button(page, "Save").click()
  await sees(page, "Somebody changed the text of #1")
  await sees(page, "was changed to: Their words")
  expect((await api("/todos/1")).text).toBe("Their words")
  await button(page, "Keep mine").click()

  await api("POST /todos/1/complete")
  await sees(page, "This todo is done by now")
  await button(page, "Reopen").click()
  await closed(page)
  expect(await api("/todos/1")).toMatchObject({ status: "open", text: "My words", priority: "P1" })
})

it("adds one todo when the reply is lost and Add is pressed again", async () => {
  const { json, open } = await goal("twice")
  const page = await open("board")
  await page.route("**/todos", (route) => route.fetch().then(() => route.abort()), { times: 1 })
  await button(page, "Add todo").click()
  await page.keyboard.type("Only once")
  await page.keyboard.press("Control+Enter")
  await sees(page, "loopx did not answer")
  await button(page, "Add").click()
  await closed(page)
  expect(json("todo list").todos).toMatchObject([{ text: "Only once" }])
  expect(await focused(page)).toBe("Add todo")

  await button(page, "Add todo").click()
  await page.keyboard.type("Only once")
  await button(page, "Add").click()
  await sees(page, "Added as #2")
})

it("leaves a todo's dialog for the page that was asked for, and keeps the history", async () => {
  const { api, open, address } = await goal("history")
  await api("/todos", { text: "Somewhere" })
  const page = await open()
  const upNext = page.getByRole("region", { name: "Up next" }).getByRole("link", { name: /Somewhere/ })
  await upNext.click()
  await page.getByRole("link", { name: "Its turns" }).click()
  await sees(page, "Only the turns for #1")
  expect(page.url()).toBe(address("turns?todo=todo_001"))
  await page.goBack()
  await sees(page, "#1 · Open")
  await page.goBack()
  await closed(page)
  expect(page.url()).toBe(address("overview"))

  await tab(page, "Board")
  await card(page, "Somewhere").click()
  await button(page, "Close").click()
  await closed(page)
  expect(await focused(page)).toContain("Somewhere")
  await page.goBack()
  await upNext.waitFor()
})

it("shows as Up next what will run, through priorities, moves and dependencies", async () => {
  const { api, open, plan } = await goal("order")
  plan(list(4))
  const page = await open("board?todo=3")
  const order = () => page.locator(".todo .id").allInnerTexts()
  await button(page, "P0").click()
  await sees(page, "Whatever its priority, it waits for #2")
  await button(page, "Save").click()
  await sees(page.locator(".todo"), "P0")
  expect(await order()).toEqual(["#1", "#2", "#3", "#4"])
  await tab(page, "Overview")
  await eventually(() => page.getByRole("region", { name: "Up next" }).locator(".clip").allInnerTexts()).toEqual([
    "Step 1.",
    "Step 2.",
    "Step 3.",
    "Step 4.",
  ])

  await tab(page, "Board")
  await card(page, "Step 3").click()
  await button(page, "None").click()
  await page.getByLabel("Move before").fill("#2")
  await button(page, "Save").click()
  await eventually(order).toEqual(["#1", "#3", "#2", "#4"])
  expect((await api("/todos/3")).priority).toBeUndefined()

  await button(page, "Move #3 up").press("Enter")
  await eventually(order).toEqual(["#3", "#1", "#2", "#4"])
  expect(await focused(page)).toBe("Move #3 up")
  await card(page, "Step 4").dragTo(card(page, "Step 3"), { targetPosition: { x: 20, y: 4 } })
  await eventually(order).toEqual(["#4", "#3", "#1", "#2"])
  expect((await api("/should-run")).selected_todo.todo_id).toBe("todo_004")

  await card(page, "Step 4").click()
  await page.getByLabel("Comes after").fill("2")
  await button(page, "Save").click()
  await sees(page.getByRole("alert"), /#4.*#2|#2.*#4/)
  await button(page, "Discard changes").click()
  await page.keyboard.press("Escape")
  await card(page, "Step 2").click()
  await page.getByLabel("Comes after").fill("")
  await button(page, "Save").click()
  await sees(page.getByRole("region", { name: "Open" }), "Step 2")
})

it("finds todo 237 of 300 at once, and keeps the search and the page in the address", async () => {
  const { open, plan } = await goal("long")
  plan(list(300).replace("Step 120.", "Größe prüfen"))
  const page = await open("board")
  await page.getByLabel("Search").fill("#237")
  await card(page, "Step 237").waitFor()
  await page.getByLabel("Search").fill("PRÜFEN größe")
  await card(page, "Größe").waitFor()
  await page.reload()
  await card(page, "Größe").waitFor()
  expect(await page.locator(".todo").count()).toBe(1)

  await page.getByLabel("Search").fill("")
  await button(page, "Last page").click()
  await button(page, "Previous page").click()
  await page.reload()
  await card(page, "Step 278").click()
  await button(page, "Close").click()
  await closed(page)
  await sees(page, "277–288 of 299")
})
