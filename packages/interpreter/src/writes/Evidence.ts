/** Makes the records of the evidence chain. */
import type { Evidence } from "../model/Evidence.ts"
import { numbered } from "../model/Fields.ts"
import type { Transaction } from "../store/Transaction.ts"

/** The goal's next piece of evidence. Record it before making another. */
export const evidenceOf = (
  tx: Transaction,
  fields: Omit<Evidence, "evidence_id" | "number" | "recorded_at">,
): Evidence => {
  const number = tx.count("evidence") + 1
  return {
    evidence_id: numbered("evidence", number),
    number,
    agent_id: tx.caller.agentId,
    ...fields,
    recorded_at: tx.at,
  }
}
