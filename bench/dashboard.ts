/**
 * Times the dashboard's views in Chromium, for a goal with 100 todos and turns and for one with 10,000 of each.
 *
 *   npm run test:hosts    # once, for the browser's driver
 *   npm run bench:dashboard [-- ROUNDS]
 *
 * A view's time runs from the navigation until its last part is on the page. The browser's own start-up would hide the
 * server's share, so the API requests behind the view are also timed alone. It exits with 1 when a ratio is over the target.
 */
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { Gates, Goals, Project, Store, type Todo, type Turn } from "@loopx/interpreter"
import { ConfigProvider, Effect } from "effect"
import { launch } from "../tests/hosts/browser.ts"
import { idOf } from "./goal.ts"
import { compare, interleave, loopx, median, scratch } from "./measure.ts"

const target = 2
const sizes = [100, 10_000]
const rounds = Number(process.argv[2] ?? 15)
const owner = { goalId: "bench" }

/** Each view, and the part of it that comes last. */
const views = { overview: ".latest", board: ".todo", turns: ".turn", spend: ".by-todo" }

/** Half of the todos are done, each after one failed turn, over the last twenty hours. */
const fill = Effect.fnUntraced(function* (size: number) {
  yield* Goals.connect({ ...owner, objective: "Benchmark", maxCostUsd: 1000, maxTokens: 1e9, allowedSlots: 1e6 })
  yield* (yield* Store).write(
    owner,
    Effect.fnUntraced(function* (tx) {
      const usage = { input_tokens: 9000, output_tokens: 400, cost_usd: 0.03, time_ms: 5000 }
      const check = { command: "npm test", exit_code: 0, output: "ok\n".repeat(200), digest: "", duration_ms: 900 }
      for (let number = 1; number <= size; number++) {
        const at = new Date(tx.now - 72_000_000 * (1 - number / size)).toISOString()
        const validated = number % 2 === 0
        const todo: Todo = {
          todo_id: idOf("todo", number),
          text: `Carry out step ${number} of the plan`,
          task_class: "advancement_task",
          position: number,
          created_at: at,
          updated_at: at,
          ...(validated ? { status: "done", grade: "proven" } : { status: "open" }),
        }
        const turn: Turn = {
          turn_id: idOf("turn", number),
          number,
          agent_id: "main",
          kind: "deliver",
          title: todo.text,
          todo_id: idOf("todo", number + (number % 2)),
          action: "normal_run",
          started_at: at,
          settled_at: at,
          rules: [],
          outcome: validated ? "delivered" : "failed",
          usage,
          checks: [check],
        }
        const { todo_id } = todo
        const evidence = { evidence_id: idOf("evidence", number), number, summary: "", todo_id, grade: todo.grade }
        yield* tx.record({
          kind: "turn_settle",
          summary: todo.text,
          todos: [todo],
          turns: [turn],
          evidence: [{ ...evidence, kind: validated ? "validated_snapshot" : "blocker", recorded_at: at }],
          ledger: [{ number, at, slots: Number(validated), usage, validated }],
        })
      }
    }),
  )
  yield* Gates.open(owner, { text: "May step 1 go ahead?", unblocksTodoId: "1" })
})

const root = scratch()
const children: Array<ChildProcess> = []
const browser = await launch()

const serve = async (size: number) => {
  const cwd = mkdtempSync(join(root, "project-"))
  await fill(size).pipe(
    Effect.provide(Project.layerStore({ cwd, create: true })),
    Effect.provideService(ConfigProvider.ConfigProvider, ConfigProvider.fromUnknown({})),
    Effect.runPromise,
  )
  const line = [loopx, ..."dashboard --port 0 --no-open --format json".split(" ")]
  const child = spawn(process.execPath, line, { cwd, env: { HOME: root }, stdio: ["ignore", "pipe", "inherit"] })
  children.push(child)
  const { url, token } = JSON.parse(String(await once(child.stdout, "data")))
  const page = await browser.newPage()
  await page.goto(url)
  await page
    .getByText(`of ${size.toLocaleString("en")}`)
    .first()
    .waitFor()
  return { page, token, origin: new URL(url).origin }
}

const measure = async ({ page, origin, token }: Awaited<ReturnType<typeof serve>>, view: string, part: string) => {
  await page.goto("about:blank")
  await page.goto(`${origin}/#/goals/bench/${view}`, { waitUntil: "commit" })
  const shown = await page.waitForFunction(
    (selector) => document.querySelector(selector) && !document.querySelector("[aria-busy]") && performance.now(),
    part,
  )
  const { paths, elements } = await page.evaluate(() => ({
    paths: performance.getEntriesByType("resource").map(({ name }) => name),
    elements: document.querySelectorAll("*").length,
  }))
  const millis = Number(await shown.jsonValue())
  await page.goto("about:blank")
  const start = performance.now()
  for (const path of new Set(paths.filter((name) => /\/api\/(?!events)/.test(name)))) {
    const response = await fetch(path, { headers: { authorization: `Bearer ${token}` } })
    if (!response.ok) throw new Error(await response.text())
    await response.arrayBuffer()
  }
  return { "page, ms": millis, "API, ms": performance.now() - start, elements }
}

try {
  const servers = []
  for (const size of sizes) servers.push(await serve(size))
  console.log(`Medians of ${rounds} rounds, with ${sizes.join(" and ")} todos and turns`)
  for (const [view, part] of Object.entries(views)) {
    const samples = await interleave(
      servers.map((server) => () => measure(server, view, part)),
      { rounds },
    )
    for (const name of ["page, ms", "API, ms", "elements"] as const) {
      const [small, large] = samples.map((all) => median(all.map((sample) => sample[name])))
      const [what, unit = ""] = name.split(", ")
      compare(`${view}: ${what}`, large, small, target, unit)
    }
  }
} finally {
  await browser.close()
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")))
}
