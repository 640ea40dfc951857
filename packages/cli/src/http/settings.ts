/** A request's settings as the service takes them. A cap may be text, which is read as on the command line. */
import type { InvalidInput } from "@loopx/core"
import type { Goals } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import type * as Body from "./bodies.ts"

type Given = number | string | undefined
type Read<A> = Effect.Effect<A | undefined, InvalidInput>

const cap = (given: Given, read: typeof Spelling.money, name: string): Read<number> =>
  typeof given === "string" ? read(given, name) : Effect.succeed(given)

const capOrNone = (given: Given, read: typeof Spelling.money, name: string): Read<number | null> =>
  given === "" ? Effect.succeed(null) : cap(given, read, name)

export const settingsOf = Effect.fnUntraced(function* (
  body: typeof Body.Settings.Type,
): Effect.fn.Return<Goals.Settings, InvalidInput> {
  return {
    objective: body.objective,
    validationCommand: body.validation_command,
    acceptanceCommand: body.acceptance_command,
    protect: body.protect,
    windowHours: body.window_hours,
    allowedSlots: yield* capOrNone(body.allowed_slots, Spelling.count, "Slots"),
    maxCostUsd: yield* cap(body.max_cost_usd, Spelling.money, "Money"),
    maxTokens: yield* cap(body.max_tokens, Spelling.count, "Tokens"),
    maxTimeMs: yield* capOrNone(body.max_time_ms, Spelling.duration, "Time"),
    turnTimeoutMs: body.turn_timeout_ms,
  }
})
