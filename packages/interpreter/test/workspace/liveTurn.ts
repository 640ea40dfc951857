/** A process that begins a turn in the working directory, says so, and waits to be killed. */
import { NodeServices } from "@effect/platform-node"
import { Effect } from "effect"
import { join } from "node:path"
import * as GitWorkspace from "../../src/workspace/GitWorkspace.ts"
import * as ShellChecker from "../../src/workspace/ShellChecker.ts"
import { Workspace } from "../../src/workspace/Workspace.ts"

await Effect.gen(function* () {
  const checkout = yield* (yield* Workspace).open({ goalId: "g", agentId: "other", mode: "branch" })
  yield* checkout.start({ turnId: "live", work: "w" })
  yield* checkout.handOver({ turnId: "live", work: "w" })
  console.log("ready")
  yield* Effect.sleep("2 minutes")
}).pipe(
  Effect.provide(GitWorkspace.layer({ root: process.cwd(), stateDir: join(process.cwd(), ".loopx") })),
  Effect.provide(ShellChecker.layer),
  Effect.provide(NodeServices.layer),
  Effect.runPromise,
)
