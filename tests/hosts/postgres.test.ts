// PostgreSQL as providers offer it: with a certificate of its own, and behind PgBouncer.
import { spawn } from "node:child_process"
import { chmodSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { rootCertificates } from "node:tls"
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest"
import { sandbox } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"
import { freePort, type Postgres, serverUser, startPostgres } from "../support/postgres.ts"

let server: Postgres
let url: string
beforeAll(async () => {
  server = await startPostgres({ tls: true })
  url = server.database()
})
afterAll(() => server.dispose())

it.each([
  ["127.0.0.1", "sslmode=require", true],
  ["127.0.0.1", "sslmode=prefer", true],
  ["127.0.0.1", "sslmode=verify-ca&sslrootcert=OWN", true],
  ["localhost", "sslmode=verify-full&sslrootcert=OWN", true],
  ["127.0.0.1", "sslmode=verify-full&sslrootcert=OWN", false],
  ["localhost", "sslmode=verify-full", false],
  ["localhost", "sslmode=require&sslrootcert=other.pem", false],
  ["localhost", "sslmode=require&sslrootcert=absent.pem", false],
])("connects to %s with %s: %s", (host, parameters, connects) => {
  const box = sandbox()
  box.write({ "other.pem": rootCertificates[0] })
  const query = parameters.replace("OWN", server.certificate).replace(/\w+\.pem/, (name) => join(box.dir, name))
  const env = { LOOPX_DATABASE_URL: `${url.replace("127.0.0.1", host)}?${query}` }
  const { status, stderr } = box.run(["connect", "Ship it", "--dry-run"], { env })
  expect(status === 0, stderr).toBe(connects)
  if (!connects) expect(stderr).toMatch(/certificate|sslrootcert|TLS/i)
})

it("runs a goal through PgBouncer in transaction mode, which offers no TLS", async () => {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "loopx-pooler-")), await freePort()]
  chmodSync(folder, 0o755)
  writeFiles(folder, {
    users: `"loopx" "${server.password}"`,
    ini: `[databases]\n* = host=127.0.0.1 port=${server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}
unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n`,
  })
  const pooler = spawn("pgbouncer", ["ini"], {
    ...serverUser,
    cwd: folder,
    env: { PATH: "/usr/sbin:/usr/bin" },
    stdio: "ignore",
  })
  onTestFinished(() => {
    pooler.kill("SIGKILL")
    rmSync(folder, { recursive: true })
  })
  const box = sandbox({
    LOOPX_DATABASE_URL: `${server.database().replace(`:${server.port}/`, `:${port}/`)}?sslmode=prefer`,
  })
  await expect.poll(() => box.run(["connect", "Ship it"]).stderr, { timeout: 30_000 }).toBe("")
  for (const text of ["One", "Two"]) box.json(["todo", "add", text])
  const agent = 'echo a > "$LOOPX_TODO_ID"; loopx todo complete --evidence "$LOOPX_TODO_ID"'
  expect(box.run(["run", "--until-idle", "--command", agent]).stdout).toContain("The goal is closed.")
})
