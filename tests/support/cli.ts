/** Runs the CLI as a user would: in a scratch folder, with a scratch home and a clean environment. */
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { vi } from "vitest"
import { afterEveryFile } from "./cleanup.ts"
import { writeFiles } from "./files.ts"
import { awaitInProcess, needsProcess, runInProcess, timeout } from "./in-process.ts"

export const repoRoot = resolve(import.meta.dirname, "../..")
export const loopxBin = join(repoRoot, "packages/cli/bin/loopx.js")

export interface Options {
  /** Relative to the sandbox's folder. */
  cwd?: string
  env?: Record<string, string | undefined>
  /** Standard input. Without it, a background process keeps its standard input open. */
  input?: string | Uint8Array
  /** Whether the built CLI runs in a process of its own. Left out, that depends on the command and the variables. */
  process?: boolean
}

export interface Result {
  status: number | null
  signal: NodeJS.Signals | null
  stdout: string
  stderr: string
}

const folders: Array<string> = []
const running = new Map<ChildProcess, Promise<Result>>()

// Whatever a test file made or started goes when that file is done.
afterEveryFile(async () => {
  for (const child of running.keys()) child.kill("SIGTERM")
  const force = setTimeout(() => running.forEach((_, child) => child.kill("SIGKILL")), 5000)
  await Promise.all(running.values())
  clearTimeout(force)
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
})

export const sandbox = (extraEnv: Record<string, string> = {}) => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "loopx-test-")))
  folders.push(root)
  const [dir, home, bin] = ["project", "home", "bin"].map((name) => join(root, name))
  for (const folder of [dir, home, bin]) mkdirSync(folder)
  symlinkSync(loopxBin, join(bin, "loopx"))
  writeFileSync(
    join(home, ".gitconfig"),
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
  )
  const env: Record<string, string> = {
    PATH: [bin, dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"].join(delimiter),
    HOME: home,
    LOOPX_HOME: join(home, "loopx"),
    LOOPX_KEEP_AWAKE: "0",
    GIT_CONFIG_NOSYSTEM: "1",
    LANG: "C.UTF-8",
    TZ: "UTC",
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE ?? "",
    ...extraEnv,
  }
  const place = (options: Options) => ({ cwd: resolve(dir, options.cwd ?? "."), env: { ...env, ...options.env } })

  /** Runs any program to its end. */
  const exec = (program: string, args: ReadonlyArray<string>, options: Options = {}): Result => {
    const limits = { timeout, maxBuffer: 2 ** 28 }
    const result = spawnSync(program, args, { ...place(options), ...limits, input: options.input, encoding: "utf8" })
    if (result.error && result.status === null) throw result.error
    return { status: result.status, signal: result.signal, stdout: result.stdout, stderr: result.stderr }
  }

  /** Starts any program in the background. */
  const start = (program: string, args: ReadonlyArray<string>, options: Options = {}) => {
    const child = spawn(program, args, place(options))
    const output = { stdout: "", stderr: "" }
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text))
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text))
    child.stdin.on("error", () => {})
    if (options.input !== undefined) child.stdin.end(options.input)
    const exited = new Promise<Result>((done) => {
      const finish = (status: number | null, signal: NodeJS.Signals | null) => {
        running.delete(child)
        done({ status, signal, ...output })
      }
      child.on("close", finish)
      // An orphan may hold the pipes open long after the process itself has gone.
      child.on("exit", (status, signal) => setTimeout(finish, 2000, status, signal).unref())
    })
    running.set(child, exited)
    /** The first match in what it has printed, on either stream. */
    const waitFor = (pattern: RegExp) =>
      vi.waitFor(
        () => {
          const match = pattern.exec(`${output.stdout}\n${output.stderr}`)
          if (!match) throw new Error(`No ${pattern} in:\n${output.stdout}\n${output.stderr}`)
          return match
        },
        { timeout: 90_000, interval: 20 },
      )
    return { child, output, exited, waitFor }
  }

  const ownsProcess = (args: ReadonlyArray<string>, options: Options) =>
    options.process ?? needsProcess(args, place(options).env)

  const runAsync = (args: ReadonlyArray<string>, options: Options = {}): Promise<Result> =>
    ownsProcess(args, options)
      ? start(process.execPath, [loopxBin, ...args], { input: "", ...options }).exited
      : awaitInProcess(loopxBin, args, { ...place(options), input: options.input })

  const run = (args: ReadonlyArray<string>, options: Options = {}): Result =>
    ownsProcess(args, options)
      ? exec(process.execPath, [loopxBin, ...args], options)
      : runInProcess(loopxBin, args, { ...place(options), input: options.input })

  const parsed = (args: ReadonlyArray<string>, options: Options | undefined, succeeds: boolean) => {
    const { status, stdout, stderr } = run(["--format", "json", ...args], options)
    if ((status === 0) !== succeeds) throw new Error(`loopx ${args.join(" ")} exited ${status}:\n${stdout}${stderr}`)
    return { status, body: JSON.parse(stdout) }
  }

  const write = (files: Record<string, string | Uint8Array>) => writeFiles(dir, files)

  const git = (...args: Array<string>) =>
    execFileSync("git", args, { cwd: dir, env, encoding: "utf8", stdio: "pipe" }).trimEnd()

  return {
    root,
    dir,
    home,
    /** First on the PATH. It holds `loopx`. */
    bin,
    env,
    exec,
    start,
    /** Runs loopx to its end, in process where it can. It blocks the test. */
    run,
    /** As `run`, for use beside a server that lives in the test. */
    runAsync,
    /** Runs loopx with `--format json`, throws unless it exits with 0, and gives the parsed output. */
    json: (args: ReadonlyArray<string>, options?: Options) => parsed(args, options, true).body,
    /** Runs loopx with `--format json`, throws unless it fails, and gives `{ status, code, message, hint }`. */
    error: (args: ReadonlyArray<string>, options?: Options) => {
      const { status, body } = parsed(args, options, false)
      return { status, ...body.error }
    },
    /** Starts loopx in the background. */
    spawn: (args: ReadonlyArray<string>, options?: Options) => start(process.execPath, [loopxBin, ...args], options),
    write,
    read: (path: string) => readFileSync(resolve(dir, path), "utf8"),
    git,
  }
}

/** Variables under which loopx prints "loaded" on standard error when it reads code that holds `marker`. */
export const spyOnCode = (box: Sandbox, marker: string) => {
  const spy = join(box.root, "spy.cjs")
  writeFileSync(
    spy,
    `const vm = require("vm")
    vm.Script = class extends vm.Script {
      constructor(source, options) {
        super(source, options)
        if (source.includes(${JSON.stringify(marker)})) console.error("loaded")
      }
    }`,
  )
  return { NODE_OPTIONS: `--require ${spy}` }
}

export type Sandbox = ReturnType<typeof sandbox>

/** A sandbox whose folder is a git repository, with these files in its one commit on `main`. */
export const gitSandbox = (files: Record<string, string> = { "README.md": "# Scratch\n" }): Sandbox => {
  const box = sandbox()
  box.write(files)
  box.git("init", "--quiet")
  box.git("add", "--all")
  box.git("commit", "--quiet", "--allow-empty", "--message", "Start")
  return box
}
