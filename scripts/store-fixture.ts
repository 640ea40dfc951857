// Writes tests/storage/fixtures/format-N.sql and .jsonl: a store of the current format, with every kind of record.
// Run it when a format is new. The fixture of a released format never changes, since every later release has to open it.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import {
  Backup,
  Facts,
  Gates,
  Goals,
  Monitors,
  Projections,
  Quota,
  Runner,
  Todos,
  Turns,
  Visions,
} from "@loopx/interpreter"
import { Sqlite } from "@loopx/interpreter/internal"
import * as Testing from "@loopx/interpreter/testing"
import { Effect, Layer } from "effect"
import { TestClock } from "effect/testing"
import { version } from "../packages/interpreter/src/store/Format.ts"

const agent: Testing.AgentScript = ({ todoId, edit, emit }) =>
  Effect.andThen(
    emit({ type: "usage", input_tokens: 1200, output_tokens: 340, cost_usd: 0.0125 }),
    edit({ [`${todoId}.txt`]: "Done.\n" }),
  )

const shop = Effect.gen(function* () {
  const owner = { goalId: "shop" }
  yield* Goals.connect({ ...owner, objective: "Ship CSV export", validationCommand: "npm test", protect: ["tests"] })
  yield* Todos.add(owner, { text: "Write the 'exporter'", priority: "P0", validationCommand: "test -f todo_001.txt" })
  yield* Todos.add(owner, { text: "支持 UTF-8 🎉", dependsOn: ["1"], validationCommand: "test -f todo_002.txt" })
  yield* Todos.add(owner, { text: "Fix the flaky test", validationCommand: "false" })
  yield* Runner.run({ ...owner, untilIdle: true })
  yield* TestClock.adjust("1 hour")
  yield* Quota.voidSlot(owner, { turnId: "turn_001", reason: "It was a rehearsal." })
  yield* Facts.rollback(owner, "turn_002", { reason: "Wrong encoding." })
  yield* Facts.add(owner, { prMerged: "acme/shop#12", summary: "Merged upstream." })
  const deploy = yield* Todos.add(owner, { text: "Deploy", requiredDecisionScopes: ["production:action:deploy"] })
  yield* Gates.open(owner, { text: "May this go live?", unblocksTodoId: deploy.todo_id })
  const asked = yield* Gates.open(owner, {
    text: "May we use the staging data?",
    decisionScope: "resource:goal:staging",
  })
  yield* Gates.approve(owner, asked.todo_id, { answer: "Yes, read only." })
  yield* Todos.add(owner, { text: "Announce it", resumeWhen: `todo_done:${deploy.todo_id}` })
  yield* Todos.add(owner, { text: "Renew the certificate", taskClass: "user_action" })
  yield* Todos.suggest(owner, { text: "Export as XLSX too" })
  yield* Monitors.add(owner, { text: "Watch the queue", cadenceMs: 3_600_000, command: "cat todo_001.txt" })
  yield* Monitors.poll(owner)
  yield* Quota.acknowledge(owner, (yield* Quota.shouldRun(owner)).scheduler_hint.reset_token)
  yield* Projections.sync(owner, { name: "board", write: () => Effect.void })
})

/** A goal with a vision and a turn that is still open. */
const docs = Effect.gen(function* () {
  const owner = { goalId: "docs" }
  yield* Goals.connect({ ...owner, objective: "Rewrite the manual" })
  yield* Goals.registerAgents(owner, ["editor"])
  yield* Todos.add(owner, { text: "Draft the outline", claimedBy: "editor" })
  const packet = { vision_summary: "A short manual.", role_scope: "Docs", acceptance_summary: "Each page is current." }
  yield* Visions.set(owner, { agentId: "editor", packet })
  yield* Turns.begin({ ...owner, agentId: "editor" })
})

const dumpOf = (file: string): string => {
  const database = new DatabaseSync(file)
  const rowsOf = (table: string): Array<unknown> => {
    const columns = database.prepare("SELECT name FROM pragma_table_info(?)").all(table)
    const values = columns.map(({ name }) => `quote("${name}")`).join(" || ', ' || ")
    const rows = database.prepare(`SELECT ${values} AS "values" FROM ${table}`).all()
    return rows.map((row) => `INSERT INTO ${table} VALUES (${row.values})`)
  }
  database.exec("UPDATE loopx_migrations SET created_at = '2030-01-01 00:00:00'")
  const objects = database.prepare("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL").all()
  const statements = objects.flatMap(({ type, name, sql }) => [sql, ...(type === "table" ? rowsOf(`${name}`) : [])])
  database.close()
  return statements.map((statement) => `${statement};\n`).join("")
}

const scratch = mkdtempSync(join(tmpdir(), "loopx-fixture-"))
const file = join(scratch, "state.db")
const lines: Array<string> = []
const world = Testing.layerHost(agent).pipe(
  Layer.provideMerge(Testing.layerChecker()),
  Layer.provideMerge([Testing.layerWorkspace(), Sqlite.layer(file)]),
  Layer.provideMerge(Testing.layerClock),
)
const exported = Backup.exportTo((page) => Effect.sync(() => lines.push(...page)))
await Effect.runPromise(Effect.provide(Effect.all([shop, docs, exported]), world))

const folder = join(import.meta.dirname, "../tests/storage/fixtures")
mkdirSync(folder, { recursive: true })
writeFileSync(join(folder, `format-${version}.sql`), dumpOf(file))
writeFileSync(join(folder, `format-${version}.jsonl`), `${lines.join("\n")}\n`)
rmSync(scratch, { recursive: true })
