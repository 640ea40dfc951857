import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { NodeServices } from "@effect/platform-node"
import { expect, it } from "@effect/vitest"
import { Subprocess } from "@loopx/core"
import { ConfigProvider, Deferred, Effect } from "effect"
import { vi } from "vitest"
import { sandbox } from "../../../tests/support/cli.ts"
import { inhibitorsOn, keepAwake } from "../src/run/awake.ts"

const refuses = Subprocess.shell("exit 1")
const withEnv = (env: object) => [NodeServices.layer, ConfigProvider.layer(ConfigProvider.fromUnknown(env))] as const

it("knows a way on macOS and under systemd, and none elsewhere", () => {
  expect(inhibitorsOn("darwin", false)[0]?.command).toBe("caffeinate")
  expect(inhibitorsOn("linux", true)[0]?.command).toBe("systemd-inhibit")
  expect([...inhibitorsOn("linux", false), ...inhibitorsOn("freebsd", false)]).toEqual([])
})

it.live("holds the first inhibitor that is granted, until the run ends", () =>
  Effect.gen(function* () {
    const file = join(sandbox().root, "pid")
    const pid = yield* Effect.andThen(
      keepAwake(() => Effect.die("refused"), [refuses, Subprocess.shell(`echo $$ > '${file}'; exec cat`)]),
      Effect.promise(() => vi.waitUntil(() => existsSync(file) && Number(readFileSync(file, "utf8")), 20_000)),
    ).pipe(
      Effect.tap((pid) => Effect.sync(() => process.kill(pid, 0))),
      Effect.scoped,
    )
    yield* Effect.promise(() => vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"), 20_000))
  }).pipe(Effect.provide(withEnv({}))),
)

it.live("says so when none is granted", () =>
  Effect.gen(function* () {
    const told = yield* Deferred.make<string>()
    yield* keepAwake((text) => Effect.asVoid(Deferred.succeed(told, text)), [refuses])
    expect(yield* Deferred.await(told)).toContain("may go to sleep")
  }).pipe(Effect.scoped, Effect.provide(withEnv({}))),
)
