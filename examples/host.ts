// A host of your own: any agent becomes a stream of events. `Runner` adds budgets, time limits, retries and validation.
import { writeFile } from "node:fs/promises"
import { NodeRuntime, NodeServices } from "@effect/platform-node"
import { AgentHost, Fault, type HostEvent, type TurnRequest } from "@loopx/core"
import { guardHostLayer } from "@loopx/guard"
import { Goals, Project, Runner, Todos } from "@loopx/interpreter"
import { Console, Effect, FileSystem, Layer, Stream } from "effect"

/** Stands in for your agent's SDK. It goes round in circles until the prompt says that it did. */
async function* agent({ prompt, cwd }: TurnRequest): AsyncGenerator<HostEvent> {
  yield { type: "usage", input_tokens: 900, output_tokens: 40, cost_usd: 0.25 }
  for (let n = 0; !prompt.includes("The guard ended a loop"); n++) {
    yield { type: "call", id: `call_${n}`, tool: "bash", args: { command: "cat NOTES.md" } }
    yield { type: "result", id: `call_${n}`, isError: true, output: "No such file" }
  }
  await writeFile(`${cwd}/NOTES.md`, "# Notes\n")
  yield { type: "end", outcome: "completed", detail: "" }
}

const layerAgent = Layer.succeed(AgentHost, {
  name: "my-agent",
  reportsCost: true,
  preflight: Effect.void,
  run: (request) =>
    Stream.fromAsyncIterable(
      agent(request),
      (cause) => new Fault({ code: "agent_crashed", problem: "The agent crashed.", hint: "Read its log.", cause }),
    ),
})

const program = Effect.gen(function* () {
  const owner = { goalId: "notes" }
  yield* Goals.connect({ ...owner, objective: "Keep notes" })
  yield* Todos.add(owner, { text: "Start NOTES.md", validationCommand: "test -f NOTES.md" })
  const { stopped, usage } = yield* Runner.run({
    ...owner,
    untilIdle: true,
    onEvent: (event) =>
      event.type === "turn_settled" ? Console.log(`${event.turn.ending}: ${event.turn.outcome}`) : Effect.void,
  })
  yield* Console.log(`${stopped} for $${usage.cost_usd}`)
})

Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const cwd = yield* fs.makeTempDirectoryScoped()
  yield* Effect.provide(program, [Project.layer({ cwd, create: true }), Layer.provide(guardHostLayer(), layerAgent)])
}).pipe(Effect.scoped, Effect.provide(NodeServices.layer), NodeRuntime.runMain)
