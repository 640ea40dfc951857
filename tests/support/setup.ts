/** Runs before each test file. The files of a worker share one process, so each has to leave it as it was. */
import { ConfigProvider } from "effect/ConfigProvider"
import { flushCompileCache } from "node:module"
import { afterAll, vi } from "vitest"
import { cleanUp } from "./cleanup.ts"

// Effect's default provider keeps the environment as it first saw it, which may be with another file's stubs.
Reflect.deleteProperty(ConfigProvider, "~effect/Context/defaultValue")

afterAll(async () => {
  await cleanUp()
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
  // Node would write it at exit, and a worker is killed.
  flushCompileCache()
})
