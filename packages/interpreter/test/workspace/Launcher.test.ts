import { NodeServices } from "@effect/platform-node"
import { Effect } from "effect"
import { expect, it } from "vitest"
import * as Launcher from "../../src/workspace/git/Launcher.ts"
import { scratch } from "./project.ts"

const withLauncher = (use) =>
  Effect.flatMap(Launcher.make, (launch) => {
    const cwd = scratch()
    return Effect.gen(() => use((words, more = {}) => launch({ cwd, words, env: {}, stdin: undefined, ...more })))
  }).pipe(Effect.scoped, Effect.provide(NodeServices.layer), Effect.runPromise)

it("passes any bytes and words through unchanged, from one shell", () =>
  withLauncher(function* (run) {
    const bytes = String.fromCharCode(...Array(256).keys())
    expect(yield* run(["cat"], { stdin: `-${bytes}` })).toEqual({ code: 0, stdout: `-${bytes}`, stderr: "" })
    const odd = `'; $(echo x) "\\\n%s`
    const script = 'printf %s "$1"; printf %s "$A${HOME-unset}" >&2; exit 3'
    expect(yield* run(["sh", "-c", script, "sh", odd], { env: { A: odd, HOME: undefined } })).toEqual({
      code: 3,
      stdout: odd,
      stderr: `${odd}unset`,
    })
    const parent = run(["sh", "-c", 'echo "$PPID$A"'])
    expect((yield* parent).stdout).toBe((yield* parent).stdout.match(/^\d+\n$/)[0])
  }))

it("leaves what it cannot start to the caller, and goes on after an interruption", () =>
  withLauncher(function* (run) {
    expect([yield* run(["no-such-program"]), yield* run(["true"], { cwd: "/no/such/folder" })]).toEqual([
      undefined,
      undefined,
    ])
    yield* Effect.timeoutOption(run(["sh", "-c", "sleep 30; echo late"]), 50)
    expect((yield* run(["echo", "next"])).stdout).toBe("next\n")
  }))
