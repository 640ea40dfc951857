/** What a decision is about, written `kind:granularity:key`. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import { invalid, quoted } from "./Check.ts"
import type { StandingDecision } from "./Goal.ts"

const kinds = ["private_read", "write_scope", "resource", "production", "public_claim", "direction", "other"]
/** From narrow to wide. */
const granularities = ["action", "lane", "goal", "project", "global"]

const partsOf = (scope: string): { kind: string; width: number; key: string } => {
  const [kind = "", granularity = "", ...key] = scope.split(":")
  return { kind, width: granularities.indexOf(granularity), key: key.join(":") }
}

export const parse = (text: string): Effect.Effect<string, InvalidInput> => {
  const scope = text.trim().toLowerCase()
  const { kind, width, key } = partsOf(scope)
  if (kinds.includes(kind) && width >= 0 && /^(?:\*|[a-z0-9][a-z0-9_.:@*/-]{0,95})$/.test(key))
    return Effect.succeed(scope)
  return invalid(
    "invalid_scope",
    `${quoted(text)} is not a decision scope.`,
    `Write KIND:GRANULARITY:KEY, such as production:action:deploy. Kinds: ${kinds.join(", ")}. ` +
      `Granularities: ${granularities.join(", ")}.`,
  )
}

/** The same kind, the same key or `*`, and at least as wide. Keys are never patterns. */
export const covers = (granted: string, required: string): boolean => {
  const [gate, need] = [partsOf(granted), partsOf(required)]
  return gate.kind === need.kind && (gate.key === "*" || gate.key === need.key) && gate.width >= need.width
}

/** Wide enough that an answer to it holds for later todos too. */
export const isStanding = (scope: string): boolean => partsOf(scope).width >= granularities.indexOf("goal")

/** A standing decision replaces the earlier one for its scope and agent. */
export const withStanding = (
  earlier: ReadonlyArray<StandingDecision> | undefined,
  decision: StandingDecision,
): ReadonlyArray<StandingDecision> => [
  ...(earlier ?? []).filter(({ scope, agent_id }) => scope !== decision.scope || agent_id !== decision.agent_id),
  decision,
]
