/** Runs the owner's commands in the POSIX shell, bounded in time and in what is kept of their output. */
import { createHash } from "node:crypto"
import { Clock, Effect, Layer, Stream } from "effect"
import { ChildProcessSpawner } from "effect/process"
import { Subprocess, Text } from "@loopx/core"
import { Checker, type CheckRequest } from "./Checker.ts"

const outputLength = 8_000
// More is held than is shown, so that a credential which begins before the cut is still recognised.
const heldLength = 4 * outputLength

const run = Effect.fnUntraced(function* ({ command, cwd, env, timeoutMs }: CheckRequest) {
  const began = yield* Clock.currentTimeMillis
  const hash = createHash("sha256")
  let held = ""
  let exitCode: number | null = null
  const take = (event: Subprocess.Block | Subprocess.Exit): void => {
    if (event.type === "exit") {
      exitCode = event.code
      return
    }
    if (event.source === "stdout") hash.update(`${event.text}\n`)
    held += `${event.text}\n`
    if (held.length > 2 * heldLength) held = held.slice(-heldLength)
  }
  yield* Subprocess.blocks({ ...Subprocess.shell(command), cwd, env, confined: true }).pipe(
    Stream.runForEachArray((events) => Effect.sync(() => events.forEach(take))),
    Effect.timeoutOption(timeoutMs),
  )
  return {
    command,
    exit_code: exitCode,
    output: Text.tail(Text.redact(Text.printable(held)).trimEnd(), outputLength),
    digest: hash.update(`exit ${exitCode}`).digest("hex"),
    duration_ms: (yield* Clock.currentTimeMillis) - began,
  }
})

export const layer: Layer.Layer<Checker, never, ChildProcessSpawner.ChildProcessSpawner> = Layer.effect(
  Checker,
  Effect.map(Effect.context<ChildProcessSpawner.ChildProcessSpawner>(), (context) => ({
    run: (request) => Effect.provideContext(run(request), context),
  })),
)
