// A host of the `loopx` command in your own program. Swap `Hosts.exec` for `Hosts.claude()` or `Hosts.codex()`.
import { NodeRuntime, NodeServices } from "@effect/platform-node"
import * as Hosts from "@loopx/cli/hosts"
import { Goals, Project, Runner, Todos } from "@loopx/interpreter"
import { Console, Effect, FileSystem } from "effect"

const agent = Hosts.exec({ command: "echo '# Notes' > NOTES.md && loopx todo complete --evidence NOTES.md" })

const program = Effect.gen(function* () {
  const owner = { goalId: "notes" }
  yield* Goals.connect({ ...owner, objective: "Keep notes" })
  yield* Todos.add(owner, { text: "Start NOTES.md" })
  const { stopped } = yield* Runner.run({
    ...owner,
    untilIdle: true,
    onEvent: (event) =>
      event.type === "turn_settled" ? Console.log(`${event.turn.outcome}: ${event.turn.grade}`) : Effect.void,
  })
  yield* Console.log(stopped)
})

Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const cwd = yield* fs.makeTempDirectoryScoped()
  yield* Effect.provide(program, [Project.layer({ cwd, create: true }), agent])
}).pipe(Effect.scoped, Effect.provide(NodeServices.layer), NodeRuntime.runMain)
