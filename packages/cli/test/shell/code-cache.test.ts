import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"

const loader = join(import.meta.dirname, "../../bin/load.js")

/** A bundle of two files that prints a word, with a temporary folder of its own. */
const bundle = () => {
  const root = fs.mkdtempSync(join(tmpdir(), "loopx-cache-"))
  onTestFinished(() => fs.rmSync(root, { recursive: true }))
  const [main, folder] = [join(root, "main.cjs"), join(root, `loopx-code-${process.getuid?.()}`)]
  const say = (word) => fs.writeFileSync(join(root, "word.cjs"), `exports.word = () => "${word}"`)
  fs.writeFileSync(main, `require("fs").writeSync(1, require("./word.cjs").word())`)
  say("old")
  const script = `require(${JSON.stringify(loader)})(${JSON.stringify(main)}, "say")`
  const run = (env = {}) =>
    execFileSync(process.execPath, ["-e", script], { env: { TMPDIR: root, ...env }, encoding: "utf8" })
  return { root, folder, say, run, cache: () => join(folder, fs.readdirSync(folder).join()) }
}

it("keeps a command's code until a file changes, even to one of the same length", () => {
  const { run, say, cache } = bundle()
  expect(run()).toBe("old")
  const { ino } = fs.statSync(cache())
  expect(run()).toBe("old")
  expect(fs.statSync(cache()).ino).toBe(ino)
  say("new")
  expect(run()).toBe("new")
})

it("replaces a cache that was cut short", () => {
  const { run, cache } = bundle()
  run()
  const { size } = fs.statSync(cache())
  fs.truncateSync(cache(), size - 100)
  expect(run()).toBe("old")
  expect(fs.statSync(cache()).size).toBeGreaterThan(size - 100)
})

it("runs without a cache when it is off, or has no folder of its own", () => {
  const { root, folder, run } = bundle()
  expect(run({ NODE_DISABLE_COMPILE_CACHE: "1" })).toBe("old")
  expect(fs.existsSync(folder)).toBe(false)
  expect(run({ TMPDIR: join(root, "missing") })).toBe("old")
  fs.mkdirSync(folder)
  fs.chmodSync(folder, 0o777)
  expect(run()).toBe("old")
  expect(fs.readdirSync(folder)).toEqual([])
})
