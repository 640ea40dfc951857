/** A tool for a model, in a form that any host can offer: JSON Schema in, text out. */
import { Effect, type JsonSchema, Schema } from "effect"
import { InvalidInput, type LoopxError } from "@loopx/core"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"

/** A tool always acts as an agent, so that no model holds the owner's authority. */
export type AgentCaller = Caller & { readonly agentId: string }

interface Description {
  readonly name: string
  readonly title: string
  readonly description: string
  readonly readOnly: boolean
}

export interface Tool<R = Store | Workspace | Checker, Who = AgentCaller> extends Description {
  readonly inputSchema: JsonSchema.JsonSchema & { readonly type: "object" }
  readonly call: (caller: Who, input: unknown) => Effect.Effect<string, LoopxError, R>
}

export const make = <Input, R, Who = AgentCaller>(
  description: Description,
  input: Schema.Codec<Input, unknown>,
  run: (caller: Who, input: Input) => Effect.fn.Return<string, LoopxError, R>,
): Tool<R, Who> => {
  const { properties = {}, required = [] } = Schema.toJsonSchemaDocument(input).schema
  const decode = Schema.decodeUnknownEffect(input, { onExcessProperty: "error" })
  const misread = (error: Schema.SchemaError): InvalidInput =>
    new InvalidInput({
      code: "bad_arguments",
      problem: `${description.name} cannot use these arguments: ${error.message.replace(/\s+/g, " ")}.`,
      hint: "Correct them and call it again.",
    })
  return {
    ...description,
    inputSchema: { type: "object", properties, required, additionalProperties: false },
    call: (caller, given) =>
      decode(given ?? {}).pipe(
        Effect.mapError(misread),
        Effect.flatMap((decoded) => Effect.gen(() => run(caller, decoded))),
      ),
  }
}
