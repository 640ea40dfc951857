import { chmodSync, cpSync, mkdirSync, readdirSync } from "node:fs"
import { createServer } from "node:http"
import { dirname, join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { registry } from "../../src/commands/registry.ts"
import { load } from "../../src/shell/app.ts"
import * as Argv from "../../src/shell/argv.ts"
import { specsOf } from "../../../../scripts/cli-reference.ts"
import { loopxBin, sandbox } from "../../../../tests/support/cli.ts"

const box = sandbox()
const specs = specsOf(await load(registry))

describe("help", () => {
  it("finds each command under the name that the registry gives it", () => {
    expect(specs[0].subcommands.map(({ name }) => name).sort()).toEqual(registry.map(({ name }) => name).sort())
  })

  it.each(specs.map((spec) => [spec.path.join(" "), spec]))("%s is described, with examples", (path, spec) => {
    expect(spec.description).toBeTruthy()
    expect([...spec.flags, ...spec.arguments].filter((it) => !it.description && !it.hidden)).toEqual([])
    const uses = spec.examples.filter(({ command }) => command.includes(path))
    expect(uses).not.toEqual([])
    if (spec.subcommands.length > 0) return
    const known = spec.flags.flatMap(({ name, aliases, negation }) => [name, negation, ...aliases])
    for (const { command } of uses) {
      const [words] = command
        .slice(command.indexOf(path))
        .replace(/"[^"]*"|'[^']*'|\$\([^)]*\)/g, "")
        .split(/[|;&>]| -- /)
      for (const [, flag] of words.matchAll(/ --([\w-]+)/g)) expect(known, command).toContain(flag)
    }
  })

  it("offers --dry-run on the control plane's writes", () => {
    const names = /^(connect|configure-goal|register-agent|pause|resume|close|rollback|refresh-state)$/
    const groups = /^(todo|gate|quota|monitor|vision|evidence)$/
    const without = specs
      .filter(({ path }) => (path.length === 2 ? names : groups).test(path[1]))
      .filter(({ flags }) => !flags.some(({ name }) => name === "dry-run"))
    expect(new Set(without.map(({ path }) => path.at(-1)))).toEqual(
      new Set(["list", "show", "should-run", "status", "plan"]),
    )
  })

  it("groups the commands, and is what a bare loopx prints", () => {
    const { status, stdout } = box.run([])
    expect(status).toBe(0)
    expect(stdout).toMatch(/Maintain:\n(?: .*\n)* {2}release +Gate the publishing/)
    expect(box.run(["help", "release", "check"]).stdout).toMatch(/EXAMPLES\n {2}loopx release check/)
  })

  it("prints the version", () => {
    expect(box.run(["--version"])).toMatchObject({ status: 0, stdout: `${manifest.version}\n`, stderr: "" })
  })

  it("completes commands and flags in bash", () => {
    const script = `source <(loopx --completions bash)
      handler=$(complete -p loopx | sed -E 's/.*-F ([^ ]+).*/\\1/')
      try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=\${#COMP_LINE}; $handler loopx "\${!#}"; echo "\${COMPREPLY[*]}"; }
      try loopx machi; try loopx release check --requ`
    expect(box.exec("bash", ["-c", script]).stdout).toBe("machines\n--require-tag\n")
  })
})

describe("failures", () => {
  it.each([
    [["machnes", "list"], "unknown_command", "`loopx machines`"],
    [["machines", "lst"], "unknown_command", "`loopx machines list`"],
    [["machines", "show", "release", "--mermad"], "unknown_flag", "`--mermaid`"],
    [["machines", "show"], "bad_usage", "loopx machines show --help"],
    [["machines"], "missing_command", "loopx machines --help"],
    [["machines", "show", "nothing"], "unknown_machine", "release"],
    [["release", "check"], "no_manifest", "--dir"],
  ])("%j exits with 2 and prints only JSON", (args, code, hint) => {
    const { status, stdout, stderr } = box.run([...args, "--format", "json"])
    expect([status, stderr]).toEqual([2, ""])
    expect(JSON.parse(stdout)).toEqual({
      error: { code, message: expect.any(String), hint: expect.stringContaining(hint) },
    })
  })

  it("keeps a user's control characters away from the terminal", () => {
    const name = "a\u001b[2J\u009b\u202eb"
    expect(box.run(["machines", "show", name])).toMatchObject({ stdout: "", stderr: expect.stringContaining('"ab"') })
    const { stdout } = box.run(["machines", "show", name, "--format=json"])
    expect(stdout).toMatch(/^[ -~]+\n$/)
    expect(JSON.parse(stdout).error.message).toContain(name)
  })

  it.runIf(process.platform === "linux")("gives a defect one line, and its stack on request", () => {
    const full = (env: Record<string, string>) => box.exec("sh", ["-c", "loopx machines list > /dev/full"], { env })
    expect(full({})).toMatchObject({ status: 1, stderr: expect.stringMatching(/^loopx: .*ENOSPC.*LOOPX_DEBUG.*\n$/) })
    expect(full({ LOOPX_DEBUG: "1" }).stderr).toMatch(/\n\s+at /)
  })

  it("ends quietly when its reader has gone", async () => {
    const { child, exited } = box.spawn(["machines", "list"])
    child.stdout.destroy()
    expect(await exited).toMatchObject({ status: 0, stderr: "" })
  })
})

describe("the command line", () => {
  it("finds the format and the command wherever they stand, but not after --", () => {
    expect(Argv.read(["--format", "json", "todo", "list"])).toMatchObject({ name: "todo", format: "json" })
    expect(Argv.read(["todo", "add", "--", "--format", "json"])).toMatchObject({ name: "todo", format: "text" })
  })

  it("takes text that starts with a dash as a flag's value", () => {
    expect(Argv.read(["add", "--text", "- fix -h", "--all", "--why=a b"]).args).toEqual([
      "add",
      "--text=- fix -h",
      "--all",
      "--why=a b",
    ])
  })
})

it("answers from each built bundle as it does from the sources", () => {
  const own = sandbox()
  own.json(["connect", "Ship"])
  own.json(["todo", "add", "Write the exporter"])
  for (const line of ["--help", "todo list", "quota should-run", "status", "explain"]) {
    const built = own.run(line.split(" "), { process: true })
    expect(built, line).toMatchObject({ status: 0, stdout: own.run(line.split(" ")).stdout, stderr: "" })
  }
})

it("lists and shows the machines from their tables", () => {
  expect(box.json(["machines", "list"]).machines).toContainEqual(
    expect.objectContaining({
      name: "release",
      states: ["checking", "publishable", "published", "rejected"],
      rules: expect.arrayContaining(["version-drift"]),
    }),
  )
  expect(box.run(["machines", "show", "release"]).stdout).toContain("untagged: on Check in checking, reject")
})

it.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
] as const)("cleans up on %s", async (signal, status) => {
  const { promise: asked, resolve } = Promise.withResolvers()
  const silent = createServer(resolve).listen(0, "127.0.0.1")
  onTestFinished(() => void silent.close().closeAllConnections())
  await new Promise((listening) => silent.on("listening", listening))
  const own = sandbox()
  own.write({ "package.json": '{"name":"a","version":"1.0.0"}', "tmp/keep": "" })
  const scratch = () => readdirSync(join(own.dir, "tmp")).filter((name) => name.startsWith("loopx-release-"))
  const args = ["release", "verify", "--registry", `http://127.0.0.1:${silent.address().port}`]
  const { child, exited } = own.spawn(args, { env: { TMPDIR: join(own.dir, "tmp") } })
  await asked
  expect(scratch()).toHaveLength(1)
  child.kill(signal)
  expect(await exited).toMatchObject({ status, stdout: "", stderr: "" })
  expect(scratch()).toEqual([])
})

describe("under too old a Node", () => {
  const oldNode = (files: Record<string, string> = {}) => {
    const own = sandbox()
    const disguise = 'Object.defineProperty(process, "versions", { value: { node: "20.1.0" } })'
    own.write({ "old.cjs": disguise, ...files })
    mkdirSync(join(own.dir, "packages/cli"), { recursive: true })
    cpSync(dirname(loopxBin), join(own.dir, "packages/cli/bin"), { recursive: true })
    if (".toolchain/bin/node" in files) chmodSync(join(own.dir, ".toolchain/bin/node"), 0o755)
    return own.start(process.execPath, ["--require", "./old.cjs", "packages/cli/bin/loopx.js", "todo", "a b"])
  }

  it("says so in one line", async () => {
    const { status, stderr } = await oldNode().exited
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^loopx needs Node 22\.19 or later.*\n$/)])
  })

  it("hands over to a checkout's own Node, with arguments, signals and exit status", async () => {
    const node = `#!/bin/sh\ntrap 'exit 7' TERM\necho "got $2,$3"\nwhile :; do sleep 0.05; done\n`
    const { child, waitFor, exited } = oldNode({ "scripts/toolchain.mjs": "", ".toolchain/bin/node": node })
    await waitFor(/got todo,a b/)
    child.kill("SIGTERM")
    expect((await exited).status).toBe(7)
  })
})
