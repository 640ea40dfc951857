// The guard around an `effect/ai` toolkit. A blocked call goes back to the model as that tool's failure.
import { ackTool, Guard } from "@loopx/guard"
import { Console, Effect, Layer, Schema, Stream } from "effect"
import { Chat, LanguageModel, Tool, Toolkit } from "effect/ai"

const Docs = Toolkit.make(
  Tool.make("search", {
    parameters: Schema.Struct({ query: Schema.String }),
    success: Schema.String,
    failure: Schema.String,
    failureMode: "return",
  }),
  Tool.make(ackTool, {
    description: "Say why a call that the loop guard blocked has to be repeated.",
    parameters: Schema.Struct({ why: Schema.String }),
    success: Schema.String,
  }),
)

/** Wraps the handler of any tool that answers and fails with text. */
const guarded =
  <Args>(guard: Guard["Service"], tool: string, handler: (args: Args) => Effect.Effect<string, string>) =>
  (args: Args, { toolCallId: id = tool }: { readonly toolCallId?: string | undefined }) =>
    Effect.gen(function* () {
      const { intervention } = yield* guard.send({ type: "call", id, tool, args })
      if (intervention && intervention.kind !== "steer") return yield* Effect.fail(intervention.reason)
      const report = (isError: boolean) => (output: string) =>
        Effect.map(guard.send({ type: "result", id, isError, output }), (after) =>
          [output, intervention?.reason, after.intervention?.reason].filter(Boolean).join("\n"),
        )
      return yield* Effect.matchEffect(handler(args), {
        onSuccess: report(false),
        onFailure: (error) => Effect.flip(report(true)(error)),
      })
    })

const layerDocs = Docs.toLayer(
  Guard.useSync((guard) =>
    Docs.of({
      search: guarded(guard, "search", ({ query }) => Effect.succeed(`Nothing found for ${query}.`)),
      [ackTool]: ({ why }) => Effect.map(guard.send({ type: "ack", why }), ({ ack }) => ack?.text ?? ""),
    }),
  ),
)

/** Stands in for your provider's model. It repeats one search, whatever it is told. */
const layerModel = Layer.effect(
  LanguageModel.LanguageModel,
  LanguageModel.make({
    generateText: ({ prompt }) =>
      Effect.succeed([
        { type: "tool-call", id: `call_${prompt.content.length}`, name: "search", params: { query: "refunds" } },
      ]),
    streamText: () => Stream.empty,
  }),
)

const conversation = Effect.gen(function* () {
  const guard = yield* Guard
  const chat = yield* Chat.fromPrompt("What is our refund policy?")
  while ((yield* guard.status).aborts === 0) {
    const response = yield* chat.generateText({ prompt: [], toolkit: Docs })
    if (response.toolCalls.length === 0) return yield* Console.log(response.text)
    for (const { isFailure, result } of response.toolResults) yield* Console.log(isFailure ? "failed:" : "ok:", result)
  }
  yield* Console.log("The guard ended the turn.")
})

await conversation.pipe(Effect.provide([Layer.provideMerge(layerDocs, Guard.layer()), layerModel]), Effect.runPromise)
