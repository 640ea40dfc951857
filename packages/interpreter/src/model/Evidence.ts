/** A fact that backs a change of state. Evidence is only ever added. */
import { Schema } from "effect"
import { CheckResult } from "./CheckResult.ts"
import { Grade, Instant, list, text } from "./Fields.ts"

const EvidenceKind = Schema.Literals([
  "hypothesis",
  "bundle",
  "validated_snapshot",
  "blocker",
  "mutation_anchor",
  "rollback",
])

/** A recorded fact about the work, such as a check that passed. */
export const Evidence = Schema.Struct({
  evidence_id: Schema.String,
  number: Schema.Int,
  kind: EvidenceKind,
  summary: Schema.String,
  todo_id: text,
  turn_id: text,
  /** Left out for the owner. */
  agent_id: text,
  refs: list,
  /** The outside change that an anchor names: `commit:SHA`, `pr_merged:owner/repo#12`, `doc:REVISION`. */
  anchor: text,
  grade: Schema.optional(Grade),
  check: Schema.optional(CheckResult),
  recorded_at: Instant,
})
export type Evidence = typeof Evidence.Type
