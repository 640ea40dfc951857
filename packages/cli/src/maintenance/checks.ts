/** What `loopx doctor` says about Node, git and the store. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import { type LoopxError, ProcessHost, Text } from "@loopx/core"
import { Health, Project, Store } from "@loopx/interpreter"
import { Effect } from "effect"
import { plural } from "../control/words.ts"
import { variable } from "../shell/environment.ts"
import type { Platform } from "../shell/platform.ts"
import { type Check, isOlder } from "./check.ts"

const check = (name: string, status: Check["status"], message: string, hint = ""): Check => ({
  name,
  status,
  message,
  hint,
})

const failed = (name: string, { problem, hint }: LoopxError): Check => check(name, "error", Text.redact(problem), hint)

export const nodeCheck = (version: string): Check =>
  isOlder(version, "22.19")
    ? check("node", "error", `Version ${version} is older than 22.19.`, "Install a newer one from https://nodejs.org.")
    : check("node", "ok", `Version ${version}.`)

export const gitCheck: Effect.Effect<Check, never, Platform> = Effect.match(ProcessHost.version("git", "git"), {
  onFailure: ({ code, problem }) =>
    check(
      "git",
      "warning",
      code === "host_missing" ? "Not installed." : problem,
      "Commits, diffs and rollback need git.",
    ),
  onSuccess: (version) =>
    isOlder(version, "2.34")
      ? check("git", "warning", `Version ${version} is older than 2.34.`, "Update it before `loopx run`.")
      : check("git", "ok", `Version ${version}.`),
})

const goalCheck = (goalId: string, repair: boolean): Effect.Effect<Check, never, Store> => {
  const name = `goal ${goalId}`
  return Effect.gen(function* () {
    const { events, differing } = yield* Health.compare(goalId)
    const journal = `the journal's ${plural(events, "event")}`
    if (differing.length === 0) return check(name, "ok", `The state matches ${journal}.`)
    const parts = differing.join(", ")
    if (!repair)
      return check(name, "error", `The state differs from ${journal} in: ${parts}.`, "Run `loopx doctor --repair`.")
    yield* Health.repair(goalId)
    return check(name, "repaired", `The state was rebuilt from ${journal}. It differed in: ${parts}.`)
  }).pipe(Effect.catch((error) => Effect.succeed(failed(name, error))))
}

const rescue = "Save the journal with `loopx export FILE`, move the store away, and run `loopx import FILE`."

const openStoreChecks = Effect.fnUntraced(function* (repair: boolean) {
  const { location } = yield* Store
  const flaws = yield* Health.flaws
  if (flaws.length > 0)
    return [check("store", "error", `${location} is unsound: ${Text.oneLine(flaws.join("; "), 300)}.`, rescue)]
  const goals = yield* Effect.forEach(yield* Health.goalIds, (goalId) => goalCheck(goalId, repair))
  return [check("store", "ok", `${location} holds ${plural(goals.length, "goal")}.`), ...goals]
})

/** A shell without the variable would carry on in the old file, unnoticed. */
const leftoverChecks = Effect.gen(function* () {
  const file = join((yield* Project.locate()).stateDir, "state.db")
  if (!(yield* variable("LOOPX_DATABASE_URL"))?.trim() || !existsSync(file)) return []
  return [check("old store", "warning", `${file} is used wherever LOOPX_DATABASE_URL is unset.`, "Move it away.")]
})

export const storeChecks = (repair: boolean): Effect.Effect<ReadonlyArray<Check>> =>
  Effect.all([Effect.provide(openStoreChecks(repair), Project.layerStore()), leftoverChecks]).pipe(
    Effect.map((checks) => checks.flat()),
    Effect.catch((error) =>
      Effect.succeed([error.code === "no_goal" ? check("store", "ok", error.problem) : failed("store", error)]),
    ),
  )
