import { NodeServices } from "@effect/platform-node"
import { Effect, Layer } from "effect"
import { spawnSync } from "node:child_process"
import { tmpdir } from "node:os"
import { expect, it } from "vitest"
import { Checker } from "../../src/workspace/Checker.ts"
import * as ShellChecker from "../../src/workspace/ShellChecker.ts"

const check = (command, more = {}) =>
  Checker.use((checker) => checker.run({ command, cwd: tmpdir(), timeoutMs: 60_000, ...more })).pipe(
    Effect.provide(Layer.provide(ShellChecker.layer, NodeServices.layer)),
    Effect.runPromise,
  )

it("keeps the end of a flood, printable and without credentials", async () => {
  const result = await check(`seq 200000; printf '\\033[31mtoken=%s\\n' "$KEY"; exit 3`, { env: { KEY: "abcdef123" } })
  expect(result).toMatchObject({ exit_code: 3, output: expect.stringMatching(/\n200000\ntoken=\[redacted\]$/) })
  expect(result.output.length).toBe(8_000)
})

it("digests the exit code and all of standard output, and nothing else", async () => {
  const commands = ["seq 30000", "seq 30000; echo noise >&2", "echo; seq 30000", "seq 30000; false"]
  const [first, ...others] = await Promise.all(commands.map((command) => check(command)))
  expect(others.map((other) => other.digest === first.digest)).toEqual([true, false, false])
})

it("ends everything that a command started when its time is up", async () => {
  const marker = `300.${process.pid}`
  expect((await check(`sleep ${marker} & wait`, { timeoutMs: 300 })).exit_code).toBeNull()
  expect(spawnSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).stdout).not.toContain(`sleep ${marker}`)
})
