import { globSync, lstatSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { type Sandbox, gitSandbox } from "../support/cli.ts"
import { record, sized, timeout } from "./project.ts"

const withTodo = (text: string, check: string) => {
  const box = gitSandbox()
  box.json(["connect", "--objective", "Hold"])
  box.json(["todo", "add", "--text", text, "--validation-command", check])
  return box
}

const stateOf = (box: Sandbox) => globSync([".loopx", ".loopx/**"], { cwd: box.dir }).map((path) => join(box.dir, path))
const filesOf = (box: Sandbox) => stateOf(box).filter((path) => lstatSync(path).isFile())
const running = (command: string) => ["run", "--host", "exec", "--until-idle", "--command", command]

it("keeps a flood out of the store, and still reads the events in it", { timeout }, async () => {
  const bytes = sized(20e6, 1e9)
  const flood = `yes | head -c ${bytes}; head -c ${bytes} /dev/zero >&2; echo >&2`
  const box = withTodo("Shout", `test -f done && { ${flood}; }`)
  box.write({ "../peak.cjs": 'process.on("exit", () => console.error(`peak ${process.resourceUsage().maxRSS}`))' })
  const usage = `echo '{"type":"usage","cost_usd":0.5}'; seq 100`
  const env = { NODE_OPTIONS: `--require ${join(box.root, "peak.cjs")}` }
  const { status, stdout, stderr } = await box.spawn(running(`${flood}; ${usage}; touch done`), { env }).exited

  expect(status, stderr).toBe(0)
  expect(stdout).toMatch(/1 delivered.*\$0\.50/)
  const stored = filesOf(box).reduce((sum, path) => sum + lstatSync(path).size, 0)
  expect(Math.max(stored, stdout.length)).toBeLessThan(1e6)
  record("flood", { printedBytes: 4 * bytes, storedBytes: stored, peakKiB: Number(/peak (\d+)/.exec(stderr)?.[1]) })
})

it("shows no control character and no credential, and keeps its files private", () => {
  const controls = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"
  const secrets = [`ghp_${"a1".repeat(18)}`, "hunter2hunter2"]
  const box = withTodo(`Tidy ${controls}up`, "cat ../leak; false")
  box.write({ "../leak": `${controls}marker ${secrets[0]} postgres://me:${secrets[1]}@db/app\n` })
  const agent = 'cat ../leak; cat ../leak >&2; loopx evidence add "$(cat ../leak)"; echo "$LOOPX_TURN_ID" > edit'
  const views = ["status", "inbox", "log turn_001", "todo list --all --format json", "evidence list"]
  const shown = [running(agent), ...views.map((view) => view.split(" "))].map((args) => {
    const { status, stdout, stderr } = box.run(args)
    expect(status, `${args}: ${stderr}`).toBe(0)
    return stdout + stderr
  })
  const stored = filesOf(box).map((path) => readFileSync(path, "latin1"))

  for (const texts of [shown, stored]) {
    expect(texts.join("")).toContain("marker [redacted]")
    for (const secret of secrets) expect(texts.filter((text) => text.includes(secret))).toEqual([])
  }
  expect(shown.filter((text) => /(?![\n\t])[\p{Cc}\u202e]/u.test(text))).toEqual([])
  const own = [join(box.dir, ".loopx"), join(box.dir, ".loopx/state.db"), ...globSync(`${box.env.LOOPX_HOME}{,/**}`)]
  expect(own.filter((path) => lstatSync(path).mode & 0o077)).toEqual([])
})

it("refuses what is over a limit by name, and stores none of it", () => {
  const box = withTodo("Stay alone", "true")
  box.write({
    "../large.md": `- [ ] ${"x".repeat(2 ** 20)}`,
    "../long.md": "- [ ] x\n".repeat(10_001),
    "../deep.md": Array.from({ length: 60 }, (_, depth) => `${"  ".repeat(depth)}- [ ] x\n`).join(""),
  })
  const refusals = [
    ["todo", "add", "x".repeat(20_001)],
    ...["../large.md", "../long.md", "../deep.md"].map((plan) => ["todo", "import", plan]),
  ].map((args) => box.error(args))
  expect(refusals.map(({ status, code }) => `${status} ${code}`)).toEqual([
    "2 text_too_long",
    "2 plan_too_large",
    "2 plan_too_large",
    "2 plan_too_deep",
  ])
  expect(box.json(["todo", "list"]).todos).toHaveLength(1)
})
