// The morning after a night with retries, renames and a huge file.
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Page } from "playwright-core"
import { beforeAll, describe, expect, it } from "vitest"
import { gitSandbox } from "../../support/cli.ts"
import { usage } from "../../support/goal.ts"
import { button, closed, eventually, goalsIn, sees, tab } from "./browsing.ts"

const lines = (name: string) => Array.from({ length: 30 }, (_, index) => `${name} ${index}\n`).join("")
const box = gitSandbox({ "a.txt": lines("a"), "b.txt": lines("b"), "old.txt": "old\n", "run.sh": "true\n" })
const goal = goalsIn(box)
type Goal = Awaited<ReturnType<typeof goal>>

const deep = "packages/billing/src/invoices/rendering/templates"
const agent = `cat > "$HOME/prompt"; ${usage(0.5)}
case $LOOPX_GOAL_ID/$LOOPX_TURN_ID in
  night/turn_001) echo one > one; echo two > two; echo wrong > three ;;
  night/turn_002) echo right > three ;;
  night/turn_003) for n in a b; do sed 's/ 7$/ seven/' $n.txt > $n.md; rm $n.txt; done ;;
  night/turn_004) mkdir -p ${deep}; for n in $(seq 60); do echo $n > ${deep}/part-$n.txt; done; seq 20000 > deps.lock ;;
  night/turn_005) rm old.txt; chmod +x run.sh; printf '\\0\\1' > 'ü b.bin'; echo 'throw new Error("not implemented")' > api.js ;;
  *) echo $LOOPX_TURN_ID > "$LOOPX_GOAL_ID.txt" ;;
esac
loopx todo complete --note "Words of $LOOPX_TURN_ID"`
box.write({ [join(box.home, "agent.sh")]: agent })
const run = `run --command 'sh ${join(box.home, "agent.sh")}' --until-idle`
const prompt = () => box.read(join(box.home, "prompt"))

const rollBack = async (page: Page, reason: string) => {
  await button(page, "Roll back").click()
  await page.getByLabel("What was wrong with it?").fill(reason)
  await button(page.getByRole("dialog"), "Roll back").click()
  await closed(page)
}

describe("a night's work", () => {
  let night: Goal
  beforeAll(async () => {
    night = await goal("night", "--workspace worktree")
    const first = "- [ ] Retry\n  - check: seq 300; echo The end; grep -q right three\n"
    night.plan(`${first}- [ ] Rename\n- [ ] Generate\n- [ ] Tidy\n`)
    night.json(run)
  })

  it("shows every delivered turn's files and counts as `git show` does", async () => {
    const delivered = night.json("log").turns.filter(({ outcome }) => outcome === "delivered")
    expect(delivered.map(({ number }) => number)).toEqual([5, 4, 3, 2])
    const page = await night.open("turns")
    for (const { number, commit } of delivered) {
      await page.goto(night.address(`turns/${number}`))
      await page.getByRole("heading", { name: `Turn ${number}` }).waitFor()
      const records = box.git("show", "--format=", "--numstat", "-M", "-z", commit)
      const files = [...records.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)]
      const counts = (added, removed) => (added === "-" ? "Binary" : `+${added} −${removed}`)
      const shown = () =>
        page
          .locator(".file")
          .evaluateAll((rows) =>
            rows
              .map((row) =>
                [".path", ".counts"].map((part) => row.querySelector(part)?.textContent?.replace(",", "")).join(" "),
              )
              .toSorted(),
          )
      await eventually(shown).toEqual(
        files
          .map(([, added, removed, from, path]) => `${from ? `${from} → ` : ""}${path} ${counts(added, removed)}`)
          .toSorted(),
      )
      const sum = (column: number) => files.reduce((total, file) => total + (Number(file[column]) || 0), 0)
      const size = (await page.locator(".size").textContent())?.replace(",", "")
      expect(size).toBe(`${files.length} files ${counts(sum(1), sum(2))}`)
      if (number === 2) expect(files).toHaveLength(3)
      if (number === 3)
        expect([size, await page.getByText("Renamed", { exact: true }).count()]).toEqual(["2 files +2 −2", 2])
      if (number === 5) for (const label of ["Deleted", "Now executable", "Added"]) await sees(page, label)
    }
  })

  it("reaches every file and every line, and tells long paths apart on a phone", async () => {
    const page = await night.open("turns/4", { viewport: { width: 360, height: 740 } })
    const patches: Array<string> = []
    page.on("request", (request) => request.url().includes("/diff") && patches.push(request.url()))
    const last = button(page, /part-9\.txt/)
    await last.click()
    await sees(page.locator(".added"), "+9")
    expect(await last.locator(".path").evaluate((path) => path.scrollWidth - path.clientWidth)).toBe(0)
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(360)
    await button(page, /deps\.lock/).click()
    await sees(page, "19,500 more lines")
    expect(patches).toHaveLength(2)
    await button(page, "Show all").click()
    await page.locator('.added[data-after="20000"]').waitFor()
  })

  it("opens a check's output at its end, shows the prompt, and refuses to roll back an overtaken attempt", async () => {
    const page = await night.open("turns?turn=turn_001")
    const output = page.getByRole("region", { name: "Checks" }).locator(".output")
    await sees(output, "The end")
    const { above, below } = await output.evaluate((each) => ({
      above: each.scrollTop,
      below: each.scrollHeight - each.scrollTop - each.clientHeight,
    }))
    expect([above > 100, below < 2]).toEqual([true, true])
    await page.getByText("Prompt", { exact: true }).click()
    await sees(page.getByRole("region", { name: "Transcript" }), /Goal night/)
    await sees(page, "It cannot be rolled back. Its todo has been completed since")
    expect(await button(page, "Roll back").count()).toBe(0)
    expect((await night.server.owner("POST /goals/night/turns/1/rollback")).status).toBe(409)
  })

  it("puts what needs reading first, sends work back, rolls it back, and lands the rest", async () => {
    const page = await night.open("review")
    const first = page.getByRole("region", { name: "Read first" }).getByRole("article").first()
    for (const text of ["Tidy", "Stub.", "Words of turn_005", "$0.50", "not implemented"]) await sees(first, text)
    const retry = page.getByRole("article", { name: "Delivery #1" })
    for (const text of ["Proven", "2 attempts", "$1.00"]) await sees(retry, text)

    await rollBack(page, "That is a stub")
    await sees(page.getByRole("region", { name: "Closed without work" }), "Rolled back")
    await button(page.getByRole("article", { name: "Delivery #2" }), "Send back").click()
    await page.getByLabel("What should change?").fill("Rename the headings too")
    await page.keyboard.press("Control+Enter")
    await sees(page.getByRole("region", { name: "Still to do" }), "Rename")
    night.json(`${run} --max-turns 1`)
    expect(prompt()).toContain("Rename the headings too")

    await tab(page, "Spend")
    await sees(page, "$2.00 validated")
    await sees(page, "$1.00 wasted")
    expect(night.json("status").goals[0].counts).toMatchObject({ done: 3, open: 1 })

    await tab(page, "Review")
    await button(page, "Land").click()
    await button(page, "Merge").click()
    await sees(page.getByRole("dialog"), "Landed on main")
    expect(["three", "a.md", "night.txt", "api.js"].map((name) => existsSync(join(box.dir, name)))).toEqual([
      true,
      true,
      true,
      false,
    ])
    await page.keyboard.press("Escape")
    await page.getByRole("region", { name: "Landed already" }).waitFor()
  })
})

it("withdraws a change that waits for review, and follows it up", async () => {
  const { json, api, open } = await goal("waits", "--workspace worktree --review-files 0")
  await api("/todos", { text: "Large" })
  json(run)
  const page = await open()
  await page.getByRole("link", { name: "Read the change" }).click()
  await sees(page, "waits.txt")
  await rollBack(page, "Make it smaller")
  await sees(page, "Withdrawn.")
  expect((await api("/gates")).gates).toEqual([])
  expect(box.git("ls-tree", "--name-only", "loopx/waits")).not.toContain("waits.txt")
  expect((await api("/turns", {})).prompt).toContain("Make it smaller")
})

it("passes the reason for rolling back a blocked turn on to the next prompt", async () => {
  const { json, api, open } = await goal("stuck", "--workspace worktree --max-attempts 1")
  await api("/todos", { text: "Hard", validation_command: "false" })
  expect(json(run).turns).toBe(1)
  const page = await open("turns/1")
  await rollBack(page, "Try the other library")
  await tab(page, "Overview")
  await button(page, "Approve").click()
  await sees(page, "Nothing needs you")
  json(run)
  expect(prompt()).toContain("Try the other library")
})
