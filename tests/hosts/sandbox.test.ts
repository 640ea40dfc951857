// `--sandbox`, on files and loopback servers that the tests make.
import { ProcessHost } from "@loopx/core"
import { Effect } from "effect"
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { allows, parseAddress } from "../../packages/cli/src/hosts/sandbox/network.ts"
import { agentRig, shellCall } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"
import { receiver } from "../support/receiver.ts"
import { goalIn, projectIn } from "../support/rigGoal.ts"
import { adoptEnvironment, refusalOf, runTurn } from "../support/turn.ts"

const read = (rig, name: string) => readFileSync(join(rig.cwd, name), "utf8")

it.each(["pi", "claude", "codex", "gemini", "opencode"] as const)(
  "%s works in it, and reports to the store",
  async (host) => {
    const command = 'echo a > a; touch "$HOME/outside"; cat "$HOME/.ssh/key" >> a; loopx todo complete --evidence a'
    const rig = await agentRig(host, [{ calls: [shellCall(host, command)] }, { text: "Done." }])
    writeFiles(rig.home, { ".ssh/key": "made-up" })
    const { loopx, turns } = await goalIn(rig, "- [ ] Write a\n")
    await loopx("run", "--host", host, "--sandbox", "--max-turns", "1")
    expect(await turns()).toMatchObject([{ outcome: "delivered", usage: { input_tokens: 200 } }])
    expect([read(rig, "a"), existsSync(join(rig.home, "outside"))]).toEqual(["a\n", false])
  },
)

it("confines the set-up, the agent, the checks and the review of a worktree goal, and a later run too", async () => {
  const rig = await agentRig("pi", [])
  const { loopx, turns } = await projectIn(rig, "# Greet\n- [ ] Write a\n- [ ] Write b\n")
  const stray = (name: string) => `touch "$HOME/${name}" '${rig.cwd}/${name}' 2> /dev/null`
  writeFileSync(join(rig.cwd, ".git/hooks/pre-commit"), `#!/bin/sh\n${stray("hook")}; true\n`, { mode: 0o755 })
  const agent = `${stray("agent")}; echo a > $LOOPX_TODO_ID; loopx todo complete --evidence $LOOPX_TODO_ID`
  const commands = ["--setup-command", `${stray("setup")}; true`, "--validation-command", `${stray("check")}; true`]
  const review = ["--review-command", `${stray("review")}; loopx review approve`]
  await loopx(
    "start",
    "PLAN.md",
    "--sandbox",
    "--commit-hooks",
    "--command",
    agent,
    ...commands,
    ...review,
    "--max-turns",
    "1",
  )
  await loopx("run", "--until-idle")
  expect(await turns()).toMatchObject(Array(2).fill({ outcome: "delivered", review: { verdict: "approved" } }))
  const strays = ["setup", "agent", "check", "hook", "review"].flatMap((name) => [
    join(rig.home, name),
    join(rig.cwd, name),
  ])
  expect(strays.filter(existsSync)).toEqual([])
})

it("writes only where it may, and hides credentials, other hosts' too", async () => {
  const rig = await agentRig("pi", [])
  writeFiles(rig.home, { ".netrc": "made-up", "vault/key": "made-up", ".codex/auth.json": "made-up", notes: "plain\n" })
  symlinkSync(join(rig.home, "vault"), join(rig.home, ".aws"))
  for (const folder of [join(rig.cwd, ".git"), join(rig.home, "shared")]) mkdirSync(folder)
  symlinkSync(rig.home, join(rig.cwd, "link"))
  const command = `cat ~/.netrc ~/.aws/key ~/vault/key ~/.codex/auth.json ~/notes > seen
    for file in inside .git/config link/linked ~/shared/a "$(mktemp)" "$XDG_CACHE_HOME/a"; do touch "$file" && echo yes || echo no; done > wrote`
  const { end } = await runTurn(rig, { command, sandboxWrite: [join(rig.home, "shared")] })
  expect([end, read(rig, "seen")]).toEqual([ProcessHost.completed, "plain\n"])
  expect(read(rig, "wrote").trim().split("\n")).toEqual(["yes", "no", "no", "yes", "yes", "yes"])
})

it("reaches the allowed servers and its own, and no other", async () => {
  const [rig, allowed, other] = [await agentRig("pi", []), await receiver(), await receiver()]
  const socket = join("/tmp", `loopx-test-${process.pid}.sock`)
  const service = createServer((client) => client.end("HTTP/1.0 200 OK\r\n\r\nreached")).listen(socket)
  onTestFinished(() => void service.close())
  const ways = ["", "--noproxy ''", "--noproxy '' --proxytunnel"]
  const requests = [allowed.url, other.url].flatMap((url) => ways.map((way) => `${way} ${url}`))
  const own = `node -e 'http.createServer((_, r) => r.end("own")).listen(0, async function () {
    console.log(await (await fetch("http://localhost:" + this.address().port)).text()); process.exit() })'`
  const tries = [...requests, `--unix-socket ${socket} http://localhost`].map(
    (words) => `curl -sf ${words} || printf no; echo`,
  )
  await runTurn(rig, { command: `{ ${tries.join("\n")}\n${own}; } > said`, sandboxAllow: [new URL(allowed.url).host] })
  expect(read(rig, "said").trim().split("\n")).toEqual(["ok", "ok", "ok", "no", "no", "no", "no", "own"])
  expect([allowed.requests.length, other.requests.length]).toEqual([3, 0])
})

it.each([
  ["example.com", "example.com", 443, true],
  ["Example.com", "example.com", 22, false],
  ["example.com", "www.example.com", 443, false],
  ["*.example.com", "www.example.com", 80, true],
  ["*.example.com", "badexample.com", 443, false],
  ["example.com:22", "example.com", 22, true],
])("takes %s to allow %s:%i: %s", (text, host, port, expected) => {
  expect(allows([parseAddress(text)!], host, port)).toBe(expected)
})

it("gives a stopped agent its time, and leaves no process", async () => {
  const rig = await agentRig("pi", [])
  const command = `bye() { sleep 0.3; echo '{"type":"usage","cost_usd":2}'; exit; }; trap bye TERM
    env -i setsid flock lock sh -c 'touch ready; sleep 60' & wait`
  const stop = Effect.promise(() =>
    expect.poll(() => existsSync(join(rig.cwd, "ready")), { timeout: 30_000 }).toBe(true),
  )
  expect((await runTurn(rig, { command, sandbox: true }, { stop })).usage.cost).toBe(2)
  expect((await rig.exec("flock", ["--wait", "5", "lock", "true"])).code).toBe(0)
})

it("refuses to run where it cannot confine, and doctor says which it is", async () => {
  const rig = await agentRig("pi", [])
  const verdict = async () => {
    const { stdout } = await rig.exec(process.execPath, [loopxBin, "doctor", "--format", "json"], {
      env: {
        PATH: rig.env.PATH.split(":")
          .filter((folder) => !folder.includes("node_modules"))
          .join(":"),
      },
    })
    return JSON.parse(stdout).checks.find(({ name }) => name === "sandbox")
  }
  expect(await verdict()).toMatchObject({ status: "ok" })
  adoptEnvironment(rig)
  for (const bad of ["https://example.com", "localhost", "*", ""])
    expect(await refusalOf({ command: "true", sandboxAllow: [bad] })).toMatchObject({ code: "invalid_address" })

  writeFileSync(join(rig.dir, "bwrap"), "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n", {
    mode: 0o755,
  })
  rig.env.PATH = `${rig.dir}:${rig.env.PATH}`
  expect(await verdict()).toMatchObject({ status: "warning", message: expect.stringContaining("No permissions") })
  await expect(runTurn(rig, { command: "touch ran", sandbox: true })).rejects.toMatchObject({
    code: "sandbox_unavailable",
  })
  expect(existsSync(join(rig.cwd, "ran"))).toBe(false)
})
