/** Makes the demo's repository, and connects its goal as an owner would. */
import { dirname, join } from "node:path"
import { Fault, type LoopxError, Subprocess } from "@loopx/core"
import { type Caller, Gates, Goals, type Store, Todos } from "@loopx/interpreter"
import { Effect, FileSystem } from "effect"
import type { Platform } from "../shell/platform.ts"
import { answerOf } from "../shell/program.ts"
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

/** A new temporary folder. It is kept, to look at afterwards. */
export const makeRepository: Effect.Effect<string, LoopxError, Platform> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const root = yield* fs.makeTempDirectory({ prefix: "loopx-demo-" })
  for (const [path, content] of Object.entries(files)) {
    yield* fs.makeDirectory(dirname(join(root, path)), { recursive: true })
    yield* fs.writeFileString(join(root, path), content)
  }
  const { code, stdout, stderr } = yield* answerOf({ ...Subprocess.shell(init), cwd: root })
  return code === 0 ? root : yield* failed([...stdout, ...stderr].join(" "))
}).pipe(Effect.catchTag("PlatformError", (error) => failed(error.message)))

export const question = "May the CSV export be announced in the public changelog?"

export const connect: Effect.Effect<{ readonly owner: Caller; readonly gateId: string }, LoopxError, Store> =
  Effect.gen(function* () {
    const { goal } = yield* Goals.connect({
      objective: "Ship CSV export",
      acceptanceCommand: "node --test",
      protect: ["test"],
      maxCostUsd: 2,
    })
    const owner = { goalId: goal.goal_id }
    yield* Todos.importPlan(owner, new TextEncoder().encode(files["PLAN.md"]), { name: "PLAN.md", independent: true })
    return { owner, gateId: (yield* Gates.open(owner, { text: question, unblocksTodoId: "todo_003" })).todo_id }
  })
