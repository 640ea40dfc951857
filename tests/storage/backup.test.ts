/** `loopx export`, `loopx import` and `loopx doctor`, on the stored fixtures of every format. */
import {
  copyFileSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { basename, join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { gzipSync } from "node:zlib"
import { Event } from "@loopx/interpreter"
import { Schema } from "effect"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { version } from "../../packages/interpreter/src/store/Format.ts"
import { sandbox } from "../support/cli.ts"
import { type Postgres, startPostgres } from "../support/postgres.ts"

let server: Postgres
beforeAll(async () => void (server = await startPostgres()))
afterAll(() => server.dispose())

const fixture = (name: string) => join(import.meta.dirname, "fixtures", name)
const file = fixture(`format-${version}.jsonl`)
const journal = readFileSync(file, "utf8")
const lines = journal.trimEnd().split("\n")

const fileOf = (box) => join(box.dir, ".loopx/state.db")

const onFile = (box, text: string) => {
  const database = new DatabaseSync(fileOf(box))
  database.exec(text)
  database.close()
}

const stored = (dump = `format-${version}.sql`) => {
  const box = sandbox()
  mkdirSync(join(box.dir, ".loopx"))
  onFile(box, `BEGIN; ${readFileSync(fixture(dump), "utf8")} COMMIT`)
  return box
}

const doctor = (box, ...flags) => {
  const { status, stdout } = box.run(["doctor", "--format", "json", ...flags])
  const { ok, checks } = JSON.parse(stdout)
  return { status, ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) }
}

const todosOf = (box) => box.json(["todo", "list", "--all", "--goal-id", "shop"]).todos

it.each(globSync(fixture("*.sql")).map((path) => basename(path, ".sql")))("opens all of %s", (name) => {
  const box = stored(`${name}.sql`)
  expect(doctor(box)).toMatchObject({ ok: true, "goal shop": { status: "ok" }, "goal docs": { status: "ok" } })
  const exported = box.run(["export"]).stdout
  expect(exported).toBe(readFileSync(fixture(`${name}.jsonl`), "utf8"))
  const decode = Schema.decodeUnknownSync(Schema.fromJsonString(Event), { onExcessProperty: "error" })
  const events = exported
    .trimEnd()
    .split("\n")
    .slice(1)
    .map((line) => decode(line))
  const kinds = new Set(events.flatMap(({ records }) => Object.keys(records)))
  expect([...kinds].toSorted()).toEqual(Object.keys(Event.fields.records.fields).toSorted())
  expect(todosOf(box)).toContainEqual(expect.objectContaining({ text: "支持 UTF-8 🎉" }))
  expect(box.json(["status"]).goals).toHaveLength(2)

  const fresh = sandbox()
  fresh.json(["import", fixture(`${name}.jsonl`)])
  const tablesOf = (each) => {
    const database = new DatabaseSync(fileOf(each))
    const tables = database.prepare("SELECT sql FROM sqlite_schema ORDER BY name").all()
    database.close()
    return tables
  }
  expect(tablesOf(box)).toEqual(tablesOf(fresh))
})

it("moves from SQLite to PostgreSQL and back, with what was added in between", () => {
  const [home, shared] = [stored(), sandbox({ LOOPX_DATABASE_URL: server.database() })]
  home.json(["export", "backup.jsonl"])
  expect(statSync(join(home.dir, "backup.jsonl")).mode & 0o777).toBe(0o600)
  expect(shared.json(["import", join(home.dir, "backup.jsonl")]).added).toBe(lines.length - 1)
  expect(shared.run(["export"]).stdout).toBe(journal)
  expect(todosOf(shared)).toEqual(todosOf(home))
  shared.json(["todo", "add", "Added far away", "--goal-id", "shop"])
  const later = shared.run(["export"]).stdout
  expect(home.json(["import", "-"], { input: later }).added).toBe(1)
  expect(home.run(["export"]).stdout).toBe(later)
  expect(home.json(["import", file]).added).toBe(0)
})

describe.each(["SQLite", "PostgreSQL"])("%s", (engine) => {
  const empty = () => {
    const url = engine === "SQLite" ? undefined : server.database()
    const box = sandbox(url ? { LOOPX_DATABASE_URL: url } : {})
    return { ...box, sql: (text: string) => (url ? server.sql(url, text) : onFile(box, text)) }
  }
  const imported = () => {
    const box = empty()
    box.json(["import", file])
    return box
  }

  it("sorts the todos of a store of format 1 into queues", () => {
    const box = imported()
    box.json(["todo", "add", "Scale up", "--goal-id", "shop", "--required-capability", "gpu"])
    box.json(["gate", "open", "--text", "May anything run?", "--goal-id", "shop", "--global-gate"])
    const counts =
      engine === "SQLite"
        ? `json_remove(counts, '$."links/gate_on"', '$."links/wide_gate"')`
        : `(counts::jsonb - 'links/gate_on' - 'links/wide_gate')::text`
    box.sql(`DROP INDEX loopx_todos_queue; DROP INDEX loopx_turns_rolled_back; ALTER TABLE loopx_todos DROP COLUMN queue;
      CREATE INDEX loopx_todos_owner ON loopx_todos (goal_id, lane, owner, rank);
      DELETE FROM loopx_links WHERE link LIKE '%gate%'; UPDATE loopx_goals SET counts = ${counts};
      DELETE FROM loopx_migrations WHERE migration_id > 1`)
    expect(doctor(box)).toMatchObject({ ok: true, "goal shop": { status: "ok" } })
  })

  it("imports nothing of a file when one of its goals diverges", () => {
    const box = empty()
    box.json(["connect", "Another shop", "--goal-id", "shop"])
    const before = box.run(["export"]).stdout
    expect(box.error(["import", file])).toMatchObject({ status: 3, code: "journal_diverges" })
    expect(box.run(["export"]).stdout).toBe(before)
  })

  it("abandons a turn that was open at the export, and runs its todo again", () => {
    const box = imported()
    const run = [
      "run",
      "--goal-id",
      "docs",
      "--agent-id",
      "editor",
      "--command",
      "true",
      "--until-idle",
      "--max-turns",
      "1",
    ]
    expect(box.json(run).turns).toBe(1)
    expect(box.run(["export", "--goal-id", "docs"]).stdout).toContain('"outcome":"abandoned"')
  })

  it("finds state that is wrong, missing or unreadable, and rebuilds it", () => {
    const box = imported()
    const before = todosOf(box)
    box.sql(`UPDATE loopx_todos SET body = '{' WHERE todo_id = 'todo_002'; UPDATE loopx_leases SET body = 'null';
      UPDATE loopx_goals SET body = '', counts = '[' WHERE goal_id = 'shop'; DELETE FROM loopx_goals WHERE goal_id = 'docs';
      DELETE FROM loopx_ledger WHERE number = 1; INSERT INTO loopx_links VALUES ('shop', 'planned', 'todo_001')`)
    expect(box.error(["todo", "list", "--goal-id", "shop"])).toMatchObject({ code: "store_damaged" })
    expect(doctor(box)).toMatchObject({
      status: 1,
      ok: false,
      "goal shop": { status: "error", message: expect.stringContaining("goals, todos, links, ledger") },
      "goal docs": { status: "error", message: expect.stringContaining("goals, leases") },
    })
    expect(doctor(box, "--repair")).toMatchObject({ status: 0, ok: true, "goal shop": { status: "repaired" } })
    expect(doctor(box)).toMatchObject({ "goal shop": { status: "ok" }, "goal docs": { status: "ok" } })
    expect(todosOf(box)).toEqual(before)
  })

  it("keeps the state when it is the journal that is damaged", () => {
    const box = imported()
    const before = todosOf(box)
    box.sql(`UPDATE loopx_events SET body = '{}' WHERE goal_id = 'shop' AND seq = 7;
      DELETE FROM loopx_events WHERE goal_id = 'docs' AND seq > 2`)
    expect(doctor(box, "--repair")).toMatchObject({
      ok: false,
      "goal shop": { status: "error", message: expect.stringContaining("at event 7: it is not an event") },
      "goal docs": { status: "error", message: expect.stringContaining("at event 3: it is missing") },
    })
    expect(todosOf(box)).toEqual(before)
    box.write({ "backup.jsonl": journal })
    expect(box.error(["export", "backup.jsonl"])).toMatchObject({ status: 1, code: "journal_damaged" })
    expect([box.read("backup.jsonl"), readdirSync(box.dir)]).toEqual([journal, [".loopx", "backup.jsonl"]])
  })
})

it("keeps a running turn's lease through a repair", () => {
  const box = stored()
  const leases = () => {
    const database = new DatabaseSync(fileOf(box))
    const rows = database.prepare("SELECT * FROM loopx_leases").all()
    database.close()
    return rows
  }
  const before = leases()
  onFile(box, "DELETE FROM loopx_agents")
  expect(doctor(box, "--repair")["goal docs"].status).toBe("repaired")
  expect([leases(), before.length]).toEqual([before, 1])
})

it("rescues the journal from a file with a destroyed page of state", () => {
  const box = stored()
  const database = new DatabaseSync(fileOf(box))
  const { rootpage } = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'loopx_todos'").get()!
  database.close()
  writeFileSync(
    fileOf(box),
    readFileSync(fileOf(box)).fill(0xff, (Number(rootpage) - 1) * 4096, Number(rootpage) * 4096),
  )
  expect(doctor(box, "--repair")).toMatchObject({ ok: false, store: { hint: expect.stringContaining("loopx export") } })
  expect(box.run(["export"]).stdout).toBe(journal)
})

it.each(["DELETE", "WAL"])("refuses a newer store untouched, in journal mode %s", (mode) => {
  const [source, box] = [stored(), sandbox()]
  const database = new DatabaseSync(fileOf(source))
  database.exec(`PRAGMA journal_mode = ${mode}; INSERT INTO loopx_migrations (migration_id, name) VALUES (999, 'next')`)
  // Copied while it is open, as a crash leaves it: the migration is only in the log.
  const parts = mode === "WAL" ? ["", "-wal"] : [""]
  mkdirSync(join(box.dir, ".loopx"))
  for (const part of parts) copyFileSync(fileOf(source) + part, fileOf(box) + part)
  database.close()
  const bytes = () => Buffer.concat(parts.map((part) => readFileSync(fileOf(box) + part)))
  const before = bytes()
  for (const args of [
    ["connect", "More"],
    ["import", file],
  ])
    expect(box.error(args)).toMatchObject({ status: 1, code: "store_too_new" })
  expect(doctor(box, "--repair")).toMatchObject({ ok: false, store: { hint: expect.stringContaining("Upgrade") } })
  expect(bytes().equals(before)).toBe(true)
})

it.each([
  ["gzipped", gzipSync(journal)],
  ["as PowerShell saves it", Buffer.from(`\ufeff${journal.replaceAll("\n", "\r\n")}\r\n`, "utf16le")],
])("imports a file %s", (_, bytes) => {
  const box = sandbox()
  box.json(["import", "-"], { input: bytes })
  expect(box.run(["export"]).stdout).toBe(journal)
})

it.each([
  ["is empty", "", /is empty/],
  ["has no header", lines.slice(1).join("\n"), /header/],
  ["is cut off between lines", lines.slice(0, -1).join("\n"), /cut off: goal shop/],
  ["is cut off in a line", journal.slice(0, -20), new RegExp(`Line ${lines.length} .* not JSON`)],
  ["lacks a line", lines.toSpliced(2, 1).join("\n"), /Line 3 should hold event 2 of goal docs/],
  ["names a goal ../x", journal.replaceAll('"docs"', '"../x"'), /not a valid goal id/],
  ["is from a newer release", '{"loopx_journal":99}', /format 99/],
])("refuses a file that %s, and makes no store", (_, input, cause) => {
  const box = sandbox()
  expect(box.error(["import", "-"], { input })).toMatchObject({ status: 2, message: expect.stringMatching(cause) })
  expect(existsSync(join(box.dir, ".loopx"))).toBe(false)
})

it("leaves imports and repairs to the owner, and other files alone", () => {
  const box = stored()
  for (const args of [
    ["import", file],
    ["doctor", "--repair"],
  ])
    expect(box.error(args, { env: { LOOPX_AGENT_ID: "main" } })).toMatchObject({ status: 3, code: "owner_only" })
  expect(box.error(["export", ".loopx/state.db"])).toMatchObject({ status: 2, code: "file_exists" })
})

it("checks the machine outside a project, where a missing host is only a warning", () => {
  const box = sandbox()
  box.env.PATH = box.bin
  expect(doctor(box)).toMatchObject({
    status: 0,
    ok: true,
    node: { status: "ok" },
    git: { status: "warning", message: "Not installed." },
    claude: { status: "warning" },
  })
  expect(box.json(["import", file, "--dry-run"])).toMatchObject({ added: lines.length - 1, dry_run: true })
  expect(readdirSync(box.dir)).toEqual([])
})
