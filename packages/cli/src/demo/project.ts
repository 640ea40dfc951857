/** Makes the demo's repository, and starts its goal as `loopx start` would. */
import { dirname, join } from "node:path"
import { Fault, type LoopxError, Subprocess } from "@loopx/core"
import { type Caller, Gates, Goals, type Store } from "@loopx/interpreter"
import { Effect, FileSystem } from "effect"
import type { Platform } from "../shell/platform.ts"
import { answerOf } from "../shell/program.ts"
import { startDefaults } from "../start/defaults.ts"
import { openPlan } from "../start/plan.ts"
import { files } from "./files.ts"

const failed = (problem: string): Fault =>
  new Fault({
    code: "demo_failed",
    problem: `The demo could not make its repository: ${problem}`,
    hint: "It needs git, and a temporary folder that it may write.",
  })

const init = [
  "git init -q -b main",
  "git config user.name loopx",
  "git config user.email loopx@localhost",
  "git config commit.gpgsign false",
  "git add -A",
  "git commit -q --no-verify -m 'Plan the CSV export'",
].join(" && ")

const inShell = Effect.fnUntraced(function* (cwd: string, script: string) {
  const { code, stdout, stderr } = yield* answerOf({ ...Subprocess.shell(script), cwd })
  if (code !== 0) return yield* failed([...stdout, ...stderr].join(" "))
})

/** The project, in a new temporary folder that also takes its worktree. It is kept, to look at afterwards. */
export const makeRepository: Effect.Effect<string, LoopxError, Platform> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const root = join(yield* fs.makeTempDirectory({ prefix: "loopx-demo-" }), "shop")
  for (const [path, content] of Object.entries(files)) {
    yield* fs.makeDirectory(dirname(join(root, path)), { recursive: true })
    yield* fs.writeFileString(join(root, path), content)
  }
  return yield* Effect.as(inShell(root, init), root)
}).pipe(Effect.catchTag("PlatformError", (error) => failed(error.message)))

/** The owner goes on working in their own folder. */
export const commitAsOwner = (root: string): Effect.Effect<void, LoopxError, Platform> =>
  inShell(root, "echo '# Shop' > README.md && git add README.md && git commit -q --no-verify -m 'Add a README'")

export const question = "May the CSV export be announced in the public changelog?"

export const start = Effect.fnUntraced(function* (
  root: string,
): Effect.fn.Return<{ readonly owner: Caller; readonly gateId: string }, LoopxError, Store> {
  const plan = yield* openPlan(join(root, "PLAN.md"), root, { independent: true })
  // The same as `npm test` here, and it needs no npm.
  const toolchain = { name: "Node", check: "node --test", setup: undefined }
  const { goal } = yield* Goals.connect({
    ...startDefaults({ base: "main", toolchain, host: {}, plan, root, inPlace: false }),
    objective: plan.title,
    planFile: plan.file,
    maxCostUsd: 2,
  })
  const owner = { goalId: goal.goal_id }
  yield* plan.importInto(owner)
  return { owner, gateId: (yield* Gates.open(owner, { text: question, unblocksTodoId: "todo_003" })).todo_id }
})
