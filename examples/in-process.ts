// An agent loop on `effect/ai` as a host in this process: loopx's tools, one of your own, the guard, and no shell.
import { NodeRuntime, NodeServices } from "@effect/platform-node"
import { AgentHost, Fault, type HostEvent, type TurnRequest } from "@loopx/core"
import { guardHostLayer } from "@loopx/guard"
import {
  AgentTools,
  type Checker,
  Goals,
  Project,
  Prompt,
  Runner,
  type Store,
  Todos,
  type Workspace,
} from "@loopx/interpreter"
import { Console, Effect, FileSystem, Layer, Option, Schema, Stream } from "effect"
import { Chat, LanguageModel, Tool, Toolkit } from "effect/ai"

const Files = Toolkit.make(
  Tool.make("write_notes", {
    description: "Replaces the text of NOTES.md.",
    parameters: Schema.Struct({ text: Schema.String }),
    success: Schema.String,
    failure: Schema.String,
    failureMode: "return",
  }),
)
const Tools = Toolkit.merge(AgentTools.toolkit, Files)

/** One turn: the model is asked until it calls no tool, and each round is reported as events. */
const converse = Effect.fn(function* ({ prompt, cwd, caller = { goalId: "" } }: TurnRequest) {
  const fs = yield* FileSystem.FileSystem
  const handlers = Tools.toLayer({
    ...(yield* AgentTools.handlers(caller)),
    write_notes: ({ text }) =>
      fs.writeFileString(`${cwd}/NOTES.md`, text).pipe(Effect.as("Written."), Effect.mapError(String)),
  })
  const toolkit = yield* Effect.provide(Tools, handlers)
  const chat = yield* Chat.fromPrompt(prompt)

  const round = Effect.map(chat.generateText({ prompt: [], toolkit }), ({ toolCalls, toolResults, usage }) => {
    const events: Array<HostEvent> = [
      { type: "usage", input_tokens: usage.inputTokens.total, output_tokens: usage.outputTokens.total },
    ]
    for (const { id, name, params } of toolCalls) events.push({ type: "call", id, tool: name, args: params })
    for (const { id, isFailure, result } of toolResults)
      events.push({ type: "result", id, isError: isFailure, output: String(result) })
    if (toolCalls.length === 0) events.push({ type: "end", outcome: "completed", detail: "" })
    return [events, toolCalls.length > 0 ? Option.some(undefined) : Option.none()] as const
  })
  return Stream.paginate(undefined, () => round)
})

type Needs = LanguageModel.LanguageModel | FileSystem.FileSystem | Store | Workspace | Checker

const layerHost = Layer.effect(
  AgentHost,
  Effect.map(Effect.context<Needs>(), (services) => ({
    name: "in-process",
    reportsCost: false,
    preflight: Effect.void,
    run: (request) =>
      Stream.unwrap(converse(request)).pipe(
        Stream.mapError(
          (cause) => new Fault({ code: "agent_failed", problem: cause.message, hint: "Run again.", cause }),
        ),
        Stream.provideContext(services),
      ),
  })),
)

/** Stands in for your provider's model. It goes round in circles until the prompt says that it did. */
const layerModel = Layer.effect(
  LanguageModel.LanguageModel,
  LanguageModel.make({
    generateText: ({ prompt }) => {
      const said = JSON.stringify(prompt.content)
      const call = (name: string, params: Schema.JsonObject) =>
        Effect.succeed([{ type: "tool-call" as const, id: `call_${prompt.content.length}`, name, params }])
      if (said.includes("`loopx ")) return Effect.die("The prompt asks for a shell.")
      if (!said.includes("The guard ended a loop")) return call("loopx_list_todos", {})
      if (!said.includes("Written.")) return call("write_notes", { text: "# Notes\n" })
      if (!said.includes("Noted.")) return call("loopx_complete_todo", { note: "Started the notes." })
      return Effect.succeed([{ type: "text", text: "Done." }])
    },
    streamText: () => Stream.empty,
  }),
)

const program = Effect.gen(function* () {
  const owner = { goalId: "notes" }
  yield* Goals.connect({ ...owner, objective: "Keep notes" })
  const { todo_id } = yield* Todos.add(owner, { text: "Start NOTES.md" })
  const { stopped } = yield* Runner.run({
    ...owner,
    untilIdle: true,
    onEvent: (event) =>
      event.type === "turn_settled" ? Console.log(`${event.turn.ending}: ${event.turn.outcome}`) : Effect.void,
  })
  yield* Console.log(`${stopped}, with ${todo_id} ${(yield* Todos.get(owner, todo_id)).grade}`)
})

Effect.gen(function* () {
  const cwd = yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped()
  const host = guardHostLayer().pipe(Layer.provide(layerHost), Layer.provide(layerModel))
  yield* program.pipe(Effect.provide([host, Prompt.layerTools]), Effect.provide(Project.layer({ cwd, create: true })))
}).pipe(Effect.scoped, Effect.provide(NodeServices.layer), NodeRuntime.runMain)
