import { Effect } from "effect"
import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { hookEvents } from "../../src/hook/wiring.ts"
import { check, installedHooks, withHook, withoutHook } from "../../src/hosts/settings.ts"
import { sandbox } from "../../../../tests/support/cli.ts"

const command = "loopx hook gemini"
const theirs = { matcher: "x", hooks: [{ type: "command", command: "lint" }] }
const busy = { big: "NUMBER", hooks: { BeforeTool: [theirs], Other: [theirs] }, z: "é" }

it.each([
  JSON.stringify(busy).replace('"NUMBER"', "12345678901234567890.0"),
  JSON.stringify(busy, null, 4),
  `${JSON.stringify(busy, null, "\t").replaceAll("\n", "\r\n")}\r\n`,
  '// mine\n{\n  "a": 1 // why, really\n  /* more */\n}\n',
  '{ "a": 1 }',
])("adds the hook once, and takes it out to the byte: %#", (text) => {
  const added = withHook("gemini", text, command)
  Effect.runSync(check("gemini", "file", added))
  expect(
    installedHooks(added)
      .map(({ event }) => event)
      .sort(),
  ).toEqual(hookEvents.gemini.toSorted())
  expect(withHook("gemini", added, command)).toBe(added)
  expect(withoutHook(added)).toBe(text)
})

it("replaces the hook of a loopx that has moved, and leaves its neighbour in the group", () => {
  const old = { type: "command", command: "/old/node '/old place/bin/loopx.js' hook gemini" }
  const text = JSON.stringify({ hooks: { BeforeTool: [{ hooks: [old, ...theirs.hooks] }] } }, null, 2)
  expect(JSON.parse(withHook("gemini", text, command)).hooks.BeforeTool).toEqual([
    { hooks: theirs.hooks },
    { hooks: [{ type: "command", command }] },
  ])
})

it.each([
  ['{"a": 1,\n}', "line 2"],
  ["// note\n{}", "not valid JSON"],
  ["[]", "JSON object"],
  ['{"hooks": []}', "not an object"],
  ['{"hooks": {"PreToolUse": {}}}', "not a list"],
  ['{"hooks": {}, "hooks": {}}', "twice"],
])("refuses %j", (text, cause) => {
  expect(Effect.runSync(Effect.flip(check("claude", "file", text))).problem).toContain(cause)
})

it("installs for a project under a portable name, and uninstalls without a trace", () => {
  const box = sandbox()
  expect(box.json(["install", "codex", "--dry-run"]).changed).toBe(true)
  expect(existsSync(join(box.dir, ".codex"))).toBe(false)
  expect(box.run(["install", "codex"]).stdout).toContain("/hooks")
  expect(box.read(".codex/hooks.json")).toContain('"loopx hook codex"')
  expect(box.json(["install", "codex"]).changed).toBe(false)
  expect(box.json(["uninstall", "codex"]).changed).toBe(true)
  expect(existsSync(join(box.dir, ".codex/hooks.json"))).toBe(false)
})

it("installs for the user through a link, and keeps the file's permissions", () => {
  const box = sandbox()
  const [real, link] = [join(box.dir, "dotfile"), join(box.home, ".claude/settings.json")]
  box.write({ dotfile: '{"model": "opus"}' })
  chmodSync(real, 0o600)
  mkdirSync(join(box.home, ".claude"))
  symlinkSync(real, link)
  box.json(["install", "claude", "--scope", "user"])
  expect([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o600])
  expect(JSON.parse(readFileSync(real, "utf8"))).toMatchObject({ model: "opus", hooks: { PreToolUse: [{}] } })
})

it("leaves a file that does not parse as it is", () => {
  const box = sandbox()
  box.write({ ".claude/settings.json": '{"model": ' })
  expect(box.error(["install", "claude"])).toMatchObject({ status: 2, code: "bad_settings" })
  expect(box.read(".claude/settings.json")).toBe('{"model": ')
})
