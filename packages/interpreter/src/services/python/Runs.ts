/** The Python LoopX's runs as evidence, and its spends and voids as ledger entries, each at its own time. */
import { Effect, Option, Schema } from "effect"
import { Text } from "@loopx/core"
import { VisionPacket } from "../../model/Agent.ts"
import type { Records } from "../../model/Event.ts"
import { iso } from "../../model/Fields.ts"
import * as Budgets from "../../model/VisionSizes.ts"
import type { Query, Steps } from "../../store/Rows.ts"
import type { Transaction } from "../../store/Transaction.ts"
import { evidenceOf } from "../../writes/Evidence.ts"
import type { Note, Run } from "./Source.ts"

const timeOf = (run: Run): string => iso(Date.parse(run.generated_at))

const isAt = (run: Run, at: string | null | undefined): boolean => Date.parse(run.generated_at) === Date.parse(at ?? "")

const recordsOf = (tx: Transaction, run: Run | undefined): Query<Records | undefined> =>
  run ? Effect.map(tx.history(run.key, { limit: 1 }), ([event]) => event?.records) : Effect.undefined

const asEvidence = Effect.fnUntraced(function* (tx: Transaction, run: Run, summary: string): Steps<Records> {
  const todo = yield* tx.todo(run.todo_id ?? undefined)
  const evidence = evidenceOf(tx, {
    kind: "bundle",
    summary,
    todo_id: todo?.todo_id,
    agent_id: run.agent_id ?? undefined,
  })
  return { evidence: [{ ...evidence, recorded_at: timeOf(run) }] }
})

/** Gives how many runs were added, and how many of them were spends. */
export const bringIn = Effect.fnUntraced(function* (
  tx: Transaction,
  runs: ReadonlyArray<Run>,
  notes: Array<Note>,
): Steps<{ readonly runs: number; readonly spends: number }> {
  const added = { runs: 0, spends: 0 }
  const voided = new Set<Run>()
  for (const [index, run] of runs.entries()) {
    const { quota, key: subject } = run
    const earlier = (matches: (other: Run) => boolean): Run | undefined => {
      for (let at = index - 1; at >= 0; at--) {
        const other = runs[at]
        if (other && matches(other)) return other
      }
      return undefined
    }
    const isVoid = run.classification === "quota_slot_voided"
    const spend = isVoid
      ? earlier(
          (other) =>
            other.classification === "quota_slot_spent" &&
            isAt(other, quota?.voided_run_generated_at) &&
            !voided.has(other),
        )
      : undefined
    if (spend) voided.add(spend)
    if (yield* recordsOf(tx, run)) continue

    const summary = Text.oneLine(
      quota?.reason_summary ?? [run.classification, run.delivery_outcome ?? []].flat().join(": "),
      500,
    )
    const entry = { number: tx.count("ledger") + 1, at: timeOf(run), agent_id: run.agent_id ?? undefined }
    if (quota === undefined) {
      yield* tx.record({ kind: "run_import", summary, subject, ...(yield* asEvidence(tx, run, summary)) })
    } else if (isVoid) {
      const [spent] = (yield* recordsOf(tx, spend))?.ledger ?? []
      if (spent === undefined) {
        notes.push({ subject: `void at ${run.generated_at}`, reason: "It names no spend that is still standing." })
        continue
      }
      const { evidence_id, at: voids_at } = spent
      const ledger = [
        { ...entry, slots: 0 - Math.min(quota.slots, spent.slots), evidence_id, voids_at, reason: summary },
      ]
      yield* tx.record({ kind: "quota_void", summary, subject, ledger })
    } else {
      const { evidence } = yield* asEvidence(tx, run, summary)
      const ledger = [{ ...entry, slots: quota.slots, evidence_id: evidence?.[0]?.evidence_id }]
      yield* tx.record({ kind: "quota_spend", summary, subject, evidence, ledger })
      added.spends++
    }
    added.runs++
  }
  return added
})

/** Each agent's latest vision becomes a draft, since a vision steers nothing in loopx until the owner wants it to. */
export const bringInVisions = Effect.fnUntraced(function* (
  tx: Transaction,
  runs: ReadonlyArray<Run>,
  notes: Array<Note>,
): Steps<void> {
  for (const agent of yield* tx.agents) {
    const patches = runs
      .filter((run) => run.agent_id === agent.agent_id)
      .flatMap((run) => run.agent_vision?.vision_patch ?? [])
    if (agent.vision || patches.length === 0) continue
    const subject = `vision of ${agent.agent_id}`
    const fields = patches.flatMap((patch) => Object.entries(patch ?? {}).filter(([, value]) => value))
    const packet = Schema.decodeUnknownOption(VisionPacket)(Object.fromEntries(fields))
    if (Option.isNone(packet) || !(yield* Effect.isSuccess(Budgets.check(packet.value)))) {
      notes.push({ subject, reason: "Its fields are not those of a vision, or are too long." })
      continue
    }
    const vision = { state: "draft", packet: packet.value, objective: tx.goal.objective } as const
    yield* tx.record({ kind: "vision_import", summary: "Imported as a draft.", agents: [{ ...agent, vision }] })
    notes.push({ subject, reason: "It is kept as a draft, and steers nothing until `loopx vision set`." })
  }
})
