import { NodeServices } from "@effect/platform-node"
import { Effect, Layer } from "effect"
import { ChildProcess, ChildProcessSpawner } from "effect/process"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { lutimesSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { at, project } from "./project.ts"

// CRASH_STRIDE=1 tries every point, which takes a quarter of an hour.
const stride = Number(process.env.CRASH_STRIDE ?? 113)

/** A platform that dies in place of its nth process, or just after it. */
const dyingAt = (point: number) => {
  let left = point
  const dying = Effect.gen(function* () {
    const real = yield* ChildProcessSpawner.ChildProcessSpawner
    const death = Effect.die(new Error("crashed"))
    return ChildProcessSpawner.make((command) => {
      // With no shell to start them from, each git command is a process of its own.
      if (command.command === "/bin/sh") return real.spawn(ChildProcess.make("/no/such/shell"))
      left -= 2
      if (left < -1) return death
      return Effect.map(real.spawn(command), (child) =>
        left === -1 ? { ...child, exitCode: Effect.andThen(child.exitCode, death) } : child,
      )
    })
  })
  return Layer.provideMerge(Layer.effect(ChildProcessSpawner.ChildProcessSpawner, dying), NodeServices.layer)
}

const age = (p, minutes: number, ...paths: Array<string>) => {
  const then = new Date(Date.now() - minutes * 60_000)
  for (const path of paths) lutimesSync(join(p.root, path), then, then)
}

const setStartOfWork = (p, ledger: string, time: number) =>
  p.write({ [ledger]: p.read(ledger).replace(/"since":\d+/, `"since":${time}`) })

it.each(["branch", "worktree"])(
  "carries on in %s mode after dying at any git command",
  async (mode) => {
    const protection = { globs: ["tests"], commands: [] }
    // Three todos: one fails and waits, one is delivered, one is blocked. `stored` stands for the store.
    const run = async (workspace, stored) => {
      const c = await workspace.open(mode)
      const step = async (name, act) => void (stored.has(name) || stored.set(name, await act()))
      const deliver = async (work, script) => {
        const turn = await c.turn(work, script, protection)
        const commit = await c.call("commit", { turnId: turn.turnId, work }, work)
        if (mode === "worktree") expect((await c.merge(commit)).result).toBe("merged")
        return turn.paths
      }
      await step("fail", () => c.turn("one", "echo 1 > a.txt; echo cheat > tests/t; git commit -qam own", protection))
      await step("two", () => deliver("two", "echo 2 > b.txt; echo 2 > new"))
      await step("one", () => deliver("one", "echo 1 > more"))
      await step("break", () => c.turn("three", "echo 3 > new; echo 3 > junk", protection))
      await step("park", () => c.call("park", "three"))
      return c
    }
    let crashes = 0
    for (let point = Math.floor(stride / 2); ; point += stride) {
      const p = project({ "a.txt": "a\n", "b.txt": "b\n", "tests/t": "t\n" })
      const stored = new Map()
      const dying = at(p.root, dyingAt(point))
      const error = await run(dying, stored).then(
        () => undefined,
        (error) => error,
      )
      await dying.stop()
      if (error === undefined) break
      expect(error.message).toBe("crashed")
      crashes++
      const c = await run(p, stored)
      const state = `git log --format=%s loopx/g; git status --porcelain; ls; cat a.txt b.txt new tests/t`
      expect([
        point,
        stored.get("two"),
        stored.get("one"),
        c.sh(`(${state}; git show ${stored.get("park")}:junk) | xargs`),
      ]).toEqual([point, ["b.txt", "new"], ["a.txt", "more"], "one two start a.txt b.txt more new tests 1 2 2 t 3"])
    }
    expect(crashes).toBeGreaterThan(1)
  },
  Math.max(120_000, 3_600_000 / stride),
)

it("gives the same commit when a delivery is repeated, and amends it with more edits", async () => {
  const p = project()
  const first = await (await p.open()).deliver("w", "echo x >> a.txt")
  const c = await p.open()
  expect(await c.deliver("w", "true")).toMatchObject({ commit: first.commit, paths: ["a.txt"] })
  await c.deliver("w", "echo y >> b.txt")
  const other = await c.deliver("v", "echo n > n")
  expect((await c.deliver("w", "true")).commit).toBe(p.sh(`git rev-parse ${other.commit}~`))
  expect(p.sh("git log --format=%s --name-only main.. | xargs")).toBe("Do v n Do w a.txt b.txt")
})

it("stays out of another process's turn, and takes over its edits and lock files once it is killed", async () => {
  const p = project()
  const program = ["--conditions=@loopx/source", join(import.meta.dirname, "liveTurn.ts")]
  const other = spawn(process.execPath, program, { cwd: p.root, stdio: ["ignore", "pipe", "inherit"] })
  onTestFinished(() => void other.kill("SIGKILL"))
  await once(other.stdout, "data")
  p.sh("echo x >> a.txt")
  const c = await p.open()
  await expect(c.turn("v", "true")).rejects.toMatchObject({ code: "workspace_busy" })

  other.kill("SIGKILL")
  await once(other, "exit")
  const locks = [".git/refs/heads/loopx/g.lock", ".git/index.lock"]
  p.sh(`touch ${locks.join(" ")}`)
  // As if the work had begun long ago, and the locks had lain for a minute.
  setStartOfWork(p, ".loopx/workspace/branch/ledger.json", 0)
  age(p, 1, ...locks)
  expect((await c.deliver("w", "true")).paths).toEqual(["a.txt"])
  expect(p.sh("git status --porcelain; git log -1 --format=%s")).toBe("Do w")
})

it.each([
  ["wrote", "branch", "touch"],
  ["wrote", "in_place", "touch"],
  ["moved in with an old date", "branch", "touch -t 202001010000"],
  ["moved in with an old date", "in_place", "touch -t 202001010000"],
])("leaves the owner what they %s after a crash in %s mode", async (_, mode, dating) => {
  const p = project()
  const dead = at(p.root)
  await (await dead.open(mode)).begin("w", "echo x >> a.txt")
  await dead.stop()
  const ledger = `.loopx/workspace/${mode === "branch" ? mode : `${mode}/g/a`}/ledger.json`
  setStartOfWork(p, ledger, Date.now() - 11 * 60_000)
  age(p, 10, "a.txt", ledger)
  p.sh(`echo mine >> b.txt; echo mine > notes; ${dating} b.txt notes`)
  if (mode === "branch") {
    await expect(p.open()).rejects.toThrow("uncommitted changes to b.txt.")
    p.sh("git commit -qm mine b.txt")
  }
  const c = await p.open(mode)
  await c.deliver("v", "true")
  expect(p.sh("cat a.txt b.txt notes | xargs")).toBe("a b mine mine")
  expect(p.sh("git log -1 --format=%s")).toBe(mode === "branch" ? "mine" : "start")
  expect((await c.turn("w", "true")).paths).toEqual(["a.txt"])
})
