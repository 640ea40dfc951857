/** A throwaway PostgreSQL server on loopback. It needs no test runner, so benchmarks use it too. */
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import * as fs from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

/** PostgreSQL refuses to run as root. */
export const serverUser = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined

const systemPrograms = () => {
  const folder = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim()
  return folder && ["postgres", "initdb", "psql"].every((name) => fs.existsSync(join(folder, name)))
    ? folder
    : undefined
}

const install = (prefix: string) => {
  const create = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "postgresql"]
  if (spawnSync("micromamba", create, { stdio: ["ignore", 2, 2] }).status !== 0)
    throw new Error("These tests need PostgreSQL: install its server, or put micromamba on the PATH.")
}

const condaPrograms = async () => {
  const prefix = resolve(import.meta.dirname, "../../.toolchain/postgresql")
  const [ready, busy] = [`${prefix}.ready`, `${prefix}.installing`]
  // Test files run side by side, and only one of them may install.
  while (!fs.existsSync(ready)) {
    if (fs.mkdirSync(busy, { recursive: true }) === undefined) {
      if (Date.now() - (fs.statSync(busy, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > 600_000) fs.rmdirSync(busy)
      await sleep(200)
      continue
    }
    try {
      install(prefix)
      fs.writeFileSync(ready, "")
    } finally {
      fs.rmdirSync(busy)
    }
  }
  return join(prefix, "bin")
}

export const freePort = async () => {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  return port
}

/**
 * With `fsync`, commits wait for the disk as on a real server. With `tls`, it offers a certificate for `localhost`
 * that it has signed itself. Call `dispose` when done.
 */
export const startPostgres = async ({ fsync = false, tls = false } = {}) => {
  let programs = systemPrograms() ?? (await condaPrograms())
  const root = fs.mkdtempSync(join(tmpdir(), "loopx-pg-"))
  const [data, log, passwordFile] = ["data", "log", "password"].map((name) => join(root, name))
  const password = `pw${randomBytes(9).toString("hex")}`
  fs.writeFileSync(passwordFile, password, { mode: 0o644 })
  if (serverUser) for (const path of [root, passwordFile]) fs.chownSync(path, serverUser.uid, serverUser.gid)
  const asServer = { ...serverUser, cwd: root, env: { PATH: "/usr/bin:/bin", LC_ALL: "C", TZ: "UTC" } }
  // The server's user cannot reach into a checkout under root's home, and an installation knows its own path.
  if (serverUser && spawnSync(join(programs, "postgres"), ["--version"], asServer).error) {
    install(join(root, "programs"))
    programs = join(root, "programs", "bin")
  }
  const access = ["--username=loopx", "--auth=scram-sha-256", `--pwfile=${passwordFile}`]
  execFileSync(join(programs, "initdb"), [data, ...access, "--encoding=UTF8", "--no-sync"], asServer)

  const certificate = join(data, "server.crt")
  if (tls) {
    const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost".split(" ")
    execFileSync("openssl", [...request, "-keyout", join(data, "server.key"), "-out", certificate], {
      ...asServer,
      stdio: "pipe",
    })
  }

  const port = await freePort()
  const urlOf = (name: string) => `postgres://loopx:${password}@127.0.0.1:${port}/${name}`
  const settings = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "shared_buffers=32MB",
    `port=${port}`,
    `fsync=${fsync}`,
    `ssl=${tls}`,
  ]
  let server: ChildProcess | undefined
  const isRunning = () => server?.exitCode === null && server.signalCode === null
  const abandon = () => server?.kill("SIGQUIT")
  process.on("exit", abandon)

  const start = async () => {
    // A pipe would fill up while a test blocks on a command.
    const output = fs.openSync(log, "w")
    server = spawn(join(programs, "postgres"), ["-D", data, ...settings.flatMap((setting) => ["-c", setting])], {
      ...asServer,
      stdio: ["ignore", output, output],
    })
    fs.closeSync(output)
    while (!fs.readFileSync(log, "utf8").includes("ready to accept connections")) {
      if (!isRunning()) throw new Error(`PostgreSQL did not start:\n${fs.readFileSync(log, "utf8")}`)
      await sleep(20)
    }
  }

  /** `immediate` is a crash: the next start has to recover. */
  const stop = async (mode: "fast" | "immediate" = "fast") => {
    if (!server || !isRunning()) return
    server.kill(mode === "fast" ? "SIGINT" : "SIGQUIT")
    await once(server, "exit")
  }

  /** Runs SQL through psql, and gives the rows as lines. */
  const sql = (url: string, text: string) =>
    execFileSync(join(programs, "psql"), ["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", url], {
      input: text,
      encoding: "utf8",
      env: { PGCLIENTENCODING: "UTF8" },
    }).trimEnd()

  await start()
  let databases = 0
  return {
    port,
    password,
    certificate,
    start,
    stop,
    sql,
    restart: async (mode: "fast" | "immediate" = "fast") => {
      await stop(mode)
      await start()
    },
    /** Makes an empty database, and gives its URL, for `LOOPX_DATABASE_URL`. */
    database: () => {
      sql(urlOf("postgres"), `CREATE DATABASE test_${++databases}`)
      return urlOf(`test_${databases}`)
    },
    dispose: async () => {
      await stop("immediate")
      process.off("exit", abandon)
      fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 })
    },
  }
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>
