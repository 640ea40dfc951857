// Real pi with the plugin, in its RPC mode, which shows what a terminal would: notices, dialogs and the status line.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { expect, onTestFinished, vi } from "vitest"
import { type AgentRig, agentRig } from "./agents.ts"
import { repoRoot } from "./cli.ts"
import { goalIn } from "./rigGoal.ts"

export const pluginFolder = join(repoRoot, "packages/pi-adapter")

export const startPi = (rig: AgentRig, { args = ["--extension", pluginFolder], env = {} } = {}) => {
  const child = spawn("pi", ["--mode", "rpc", ...args], { cwd: rig.cwd, env: { ...rig.env, ...env } })
  const closed = once(child, "close")
  const events: Array<ReturnType<typeof JSON.parse>> = []
  let stderr = ""
  let count = 0
  child.stderr.on("data", (text) => (stderr += text))
  child.stdin.on("error", () => {})
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line)))
  const quit = async () => {
    child.kill("SIGTERM")
    await closed
  }
  onTestFinished(quit)

  const write = (record: object) => child.stdin.write(`${JSON.stringify(record)}\n`)
  const ui = (method: string) => events.filter((event) => event.method === method)
  /** What the plugin has told the user. */
  const notices = () =>
    events.flatMap(({ type, method, message }) =>
      method === "notify"
        ? [message]
        : type === "message_end" && message.customType === "loopx"
          ? [message.content]
          : [],
    )
  const until = <A>(find: () => A) =>
    vi.waitFor(
      () => {
        const found = find()
        if (!found) throw new Error(`pi never got there: ${find}\n${notices().join("\n")}\n${stderr}`)
        return found
      },
      { timeout: 90_000, interval: 20 },
    )
  const ask = async (command: object) => {
    const id = `request-${++count}`
    write({ id, ...command })
    return until(() => events.find((event) => event.id === id))
  }
  const settles = () => events.filter(({ type }) => type === "agent_settled").length

  return {
    events,
    write,
    ui,
    notices,
    until,
    ask,
    quit,
    /** Sends a prompt, and waits until pi has come to rest this many times. */
    prompt: async (message = "Do the work.", runs = 1) => {
      const before = settles()
      await ask({ type: "prompt", message })
      await until(() => settles() >= before + runs)
    },
    /** Runs a slash command, and gives its last notice. */
    command: async (message: string) => {
      await ask({ type: "prompt", message })
      return notices().at(-1)
    },
    /** What the guard has done so far. */
    interventions: () =>
      events.flatMap(({ entry }) =>
        entry?.customType === "loopx-guard" ? [entry.data.resumes ? "abort and resume" : entry.data.kind] : [],
      ),
  }
}

/** Runs `pi install SOURCE` in a new home, and then both halves of the plugin. `env` is for the install alone. */
export const installAndUse = async (source: string, env: object = {}) => {
  const rig = await agentRig("pi", [{ calls: [{ name: "write", args: { path: "a", content: "a" } }] }])
  const { code, stdout, stderr } = await rig.exec("pi", ["install", source], { env, timeout: 560_000 })
  expect(code, stdout + stderr).toBe(0)
  await goalIn(rig, "- [ ] Write a\n  - check: test -f a\n")
  const pi = startPi(rig, { args: [] })
  expect(await pi.command("/loopcheck")).toMatch(/^Loop guard: on/)
  await pi.command("/loopx start")
  await pi.until(() => pi.notices().find((text) => text.startsWith("todo_001 delivered (proven)")))
}
