// A harness of your own. loopx picks the todo, writes the prompt and validates; you run the agent in between.
import { NodeRuntime, NodeServices } from "@effect/platform-node"
import { Goals, Project, Todos, Turns } from "@loopx/interpreter"
import { Console, Effect, FileSystem } from "effect"

/** Stands in for your agent. It gets the greeting wrong until the prompt says what the check printed. */
const agent = Effect.fn(function* (prompt: string, cwd: string) {
  const fs = yield* FileSystem.FileSystem
  yield* fs.writeFileString(`${cwd}/greeting.txt`, prompt.includes("found: helo") ? "hello" : "helo")
  return { input_tokens: 1200, output_tokens: 80, cost_usd: 0.01 }
})

const harness = Effect.gen(function* () {
  const { goal } = yield* Goals.connect({ objective: "Greet the user" })
  const owner = { goalId: goal.goal_id }
  yield* Todos.add(owner, {
    text: "Write greeting.txt",
    validationCommand: 'grep -x hello greeting.txt || { echo "found: $(cat greeting.txt)"; exit 1; }',
  })

  while (true) {
    const begun = yield* Turns.begin(owner)
    if (begun.turn === null) return yield* Console.log(begun.verdict.reason)
    const usage = yield* agent(begun.prompt, begun.cwd)
    const turn = yield* Turns.settle(owner, begun.turn.turn_id, { usage })
    yield* Console.log(`${turn.turn_id} on ${turn.todo_id}: ${turn.grade ?? turn.outcome}`)
  }
})

Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const cwd = yield* fs.makeTempDirectoryScoped()
  yield* Effect.provide(harness, Project.layer({ cwd, create: true }))
}).pipe(Effect.scoped, Effect.provide(NodeServices.layer), NodeRuntime.runMain)
