/** Scratch projects with real git, and the workspace over them with promises in place of effects. */
import { NodeServices } from "@effect/platform-node"
import { Effect, Layer, ManagedRuntime } from "effect"
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { onTestFinished, vi } from "vitest"
import { afterEveryFile } from "../../../../tests/support/cleanup.ts"
import * as GitWorkspace from "../../src/workspace/GitWorkspace.ts"
import * as ShellChecker from "../../src/workspace/ShellChecker.ts"
import { Workspace } from "../../src/workspace/Workspace.ts"

let fileBase: string | undefined

/** The folder of a test file's projects, outside which git sees no settings and no repository. */
const makeBase = () => {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "loopx-workspace-")))
  for (const name of Object.keys(process.env).filter((name) => name.startsWith("GIT_"))) vi.stubEnv(name, undefined)
  vi.stubEnv("HOME", base)
  vi.stubEnv("XDG_CONFIG_HOME", base)
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1")
  vi.stubEnv("GIT_CEILING_DIRECTORIES", base)
  return base
}

afterEveryFile(() => {
  if (fileBase) rmSync(fileBase, { recursive: true, force: true })
  fileBase = undefined
})

export const scratch = () => mkdtempSync(join((fileBase ??= makeBase()), "p"))

const someone = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "owner"],
    [`GIT_${role}_EMAIL`, "owner@example.com"],
  ]),
)

const folder = (root: string) => ({
  root,
  sh: (script: string, env = {}) =>
    execFileSync("/bin/sh", ["-ec", script], {
      cwd: root,
      encoding: "utf8",
      stdio: "pipe",
      env: { ...process.env, ...someone, ...env },
    }).trimEnd(),
  read: (path: string) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8") : undefined),
  write: (files: Record<string, string>) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), text)
    }
  },
})

export const unprotected = { globs: [], commands: [] }
let turns = 0

/** The workspace of one loopx process in a folder. */
export const at = (root: string, platform = NodeServices.layer) => {
  const runtime = ManagedRuntime.make(
    GitWorkspace.layer({ root, stateDir: join(root, ".loopx") }).pipe(
      Layer.provide(ShellChecker.layer),
      Layer.provide(platform),
    ),
  )
  onTestFinished(() => runtime.dispose())
  const use = (call) => runtime.runPromise(Workspace.use(call))
  const open = async (mode = "branch", place = {}, options = {}) => {
    const checkout = await use((workspace) => workspace.open({ goalId: "g", agentId: "a", mode, ...place }, options))
    const files = folder(checkout.cwd)
    const call = (name, ...args) => runtime.runPromise(checkout[name](...args))
    /** Runs a turn up to the agent's last command. */
    const begin = async (work, script, protection = unprotected) => {
      const attempt = { turnId: `t${++turns}`, work }
      await call("start", attempt)
      await call("handOver", attempt, protection)
      files.sh(script, checkout.env)
      return attempt
    }
    const turn = async (work, script, protection = unprotected) => {
      const attempt = await begin(work, script, protection)
      return { turnId: attempt.turnId, ...(await call("finish", attempt, protection)) }
    }
    const deliver = async (work, script) => {
      const done = await turn(work, script)
      return { ...done, commit: await call("commit", { turnId: done.turnId, work }, `Do ${work}`) }
    }
    const merge = (commit, check = () => true) =>
      call(
        "merge",
        commit,
        Effect.promise(async () => check()),
      )
    /** The last argument is what happens meanwhile. */
    const trial = (name, ...args) =>
      runtime.runPromise(checkout.trials[name](...args.slice(0, -1), Effect.sync(args.at(-1))))
    /** What the owner is told, by kind. */
    const notes = async () => Object.groupBy(await runtime.runPromise(checkout.leave), (note) => note.kind)
    return { ...files, mode: checkout.mode, env: checkout.env, notes, call, begin, turn, deliver, merge, trial }
  }
  // In the result of a turn, `work` is a size and not the key.
  const rollback = ({ work, ...turn }, options = {}) =>
    use((workspace) =>
      workspace.rollback(
        "g",
        { ...turn, ...(typeof work === "string" && { work }) },
        { message: "Undo", dryRun: false, ...options },
      ),
    )
  const land = (base = "main") => {
    const place = { goalId: "g", agentId: "a", mode: "worktree" }
    const request = { place, base, message: "Merge", dryRun: false, check: () => Effect.undefined }
    return use(({ branches }) => branches.land(request))
  }
  return { ...folder(root), use, open, rollback, land, stop: () => runtime.dispose() }
}

export const init = "git init -q --template= -b main; git add -A; git commit -qm start"

export const project = (files: Record<string, string> = { "a.txt": "a\n", "b.txt": "b\n" }, setup = init) => {
  const made = at(scratch())
  made.write(files)
  made.sh(setup)
  return made
}
