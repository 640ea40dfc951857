/** A vision is routing state, not a scratchpad, so each of its fields has a size. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import type { PathDelta, VisionPacket } from "./Agent.ts"
import { invalid } from "./Check.ts"

const total = 1200

/** Characters, and for a list also its length. */
const budgets: Readonly<Record<string, readonly [characters: number, items?: number]>> = {
  vision_summary: [420],
  acceptance_summary: [420],
  role_scope: [280],
  replan_trigger_summary: [240],
  dreaming_policy: [240],
  last_patch_summary: [240],
  dream: [240],
  unchanged_reason: [240],
  prior_assumption: [220],
  observed_reality: [220],
  reentry_condition: [180],
  retained: [120, 3],
  changed: [120, 3],
  stopped: [120, 3],
  unresolved_questions: [140, 2],
  evidence_refs: [140, 4],
}

type Fields = Readonly<Record<string, string | ReadonlyArray<string> | undefined>>

const lengthOf = (text: string): number => Array.from(text).length

const exceeded = (what: string, size: number, budget: number): InvalidInput =>
  invalid(
    "vision_budget_exceeded",
    `${what} has ${size}, and its budget is ${budget}.`,
    "Shorten it. Detail belongs in todos and evidence.",
  )

export const check = Effect.fnUntraced(function* (
  packet: VisionPacket,
  more: Partial<PathDelta> & Fields = {},
): Effect.fn.Return<void, InvalidInput> {
  const fields: Fields = { ...packet, ...more }
  for (const [name, value = []] of Object.entries(fields)) {
    const [characters = Infinity, most = 1] = budgets[name] ?? []
    const items = typeof value === "string" ? [value] : value
    if (items.length > most) return yield* exceeded(`The list ${name}`, items.length, most)
    const longest = Math.max(0, ...items.map(lengthOf))
    if (longest > characters) return yield* exceeded(`In characters, ${name}`, longest, characters)
  }
  const size = lengthOf(Object.values(packet).join(""))
  if (size > total) return yield* exceeded("In characters, the whole vision", size, total)
})
