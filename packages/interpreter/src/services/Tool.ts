/** A tool for a model: its definition for `effect/ai`, and a plain form for hosts that take JSON Schema and give JSON. */
import { Effect, type JsonSchema, Schema } from "effect"
import * as AiTool from "effect/ai/Tool"
import { InvalidInput, type LoopxError } from "@loopx/core"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"

/** A tool always acts as an agent, so that no model holds the owner's authority. */
export type AgentCaller = Caller & { readonly agentId: string }

/** A tool for any host: JSON in, text out. */
export interface Tool {
  readonly name: string
  readonly title: string
  readonly description: string
  readonly readOnly: boolean
  readonly inputSchema: JsonSchema.JsonSchema & { readonly type: "object" }
  readonly call: (caller: AgentCaller, input: unknown) => Effect.Effect<string, LoopxError, Store | Workspace | Checker>
}

/** A tool as `effect/ai` knows it. A refusal is a result, so that the model reads it and can act on its hint. */
export type Definition<Name extends string> = AiTool.Tool<
  Name,
  {
    readonly parameters: Schema.Codec<unknown, unknown>
    readonly success: Schema.String
    readonly failure: Schema.String
    readonly failureMode: "return"
  }
>

export const make = <const Name extends string, Input, R, Who = AgentCaller>(
  about: Omit<Tool, "inputSchema" | "call"> & { readonly name: Name },
  parameters: Schema.Codec<Input, unknown>,
  run: (caller: Who, input: Input) => Effect.fn.Return<string, LoopxError, R>,
): Omit<Tool, "call"> & {
  readonly definition: Definition<Name>
  readonly call: (caller: Who, input: unknown) => Effect.Effect<string, LoopxError, R>
} => {
  const { name, title, description, readOnly } = about
  const input: Schema.Codec<unknown, unknown> = parameters
  const text = { success: Schema.String, failure: Schema.String, failureMode: "return" } as const
  const definition = AiTool.make(name, { description, parameters: input, ...text })
    .annotate(AiTool.Title, title)
    .annotate(AiTool.Readonly, readOnly)
  const { properties = {}, required = [] } = AiTool.getJsonSchema(definition)
  const decode = Schema.decodeUnknownEffect(parameters, { onExcessProperty: "error" })
  const misread = (error: Schema.SchemaError): InvalidInput =>
    new InvalidInput({
      code: "bad_arguments",
      problem: `${name} cannot use these arguments: ${error.message.replace(/\s+/g, " ")}.`,
      hint: "Correct them and call it again.",
    })
  return {
    ...about,
    definition,
    inputSchema: { type: "object", properties, required, additionalProperties: false },
    call: (caller, given) =>
      decode(given ?? {}).pipe(
        Effect.mapError(misread),
        Effect.flatMap((decoded) => Effect.gen(() => run(caller, decoded))),
      ),
  }
}
