/** Reading the evidence chain, and adding outside facts to it. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { bare, pullRequest } from "../facts/Condition.ts"
import { find } from "../facts/Lookup.ts"
import * as Check from "../model/Check.ts"
import type { Evidence } from "../model/Evidence.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { meet } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"
import { inspect } from "./Transactions.ts"

/** What `add` records. */
export interface NewEvidence {
  /** Default: `mutation_anchor` when it names a change, else `bundle`. Only loopx itself validates. */
  readonly kind?: "hypothesis" | "bundle" | "blocker" | undefined
  readonly summary?: string | undefined
  readonly todoId?: string | undefined
  readonly refs?: ReadonlyArray<string> | undefined
  /** A merged pull request: `owner/repo#12`, `#12` or its address. Todos that wait for it become ready. */
  readonly prMerged?: string | undefined
  /** Any other outside change, such as `doc:design@r42`. */
  readonly anchor?: string | undefined
}

/** Records evidence. It completes nothing by itself. */
export const add = (caller: Caller, given: NewEvidence): Request<Evidence> =>
  transact(caller, function* (tx, turn) {
    const named = given.prMerged ?? (given.anchor?.startsWith("pr_merged:") ? given.anchor.slice(10) : undefined)
    const merged = named === undefined ? undefined : pullRequest(named)
    if (named !== undefined && merged === undefined) {
      return yield* Check.invalid(
        "invalid_pull_request",
        `${Check.quoted(named)} is not a pull request.`,
        "Write OWNER/REPO#12, #12 or its address.",
      )
    }
    const anchor = merged ?? (yield* Check.optional(given.anchor && Text.redact(given.anchor), "anchor", 500))
    const refs = yield* Check.list(given.refs, (ref) => Effect.map(Check.text(ref, "reference", 2000), Text.redact))
    const summary = Text.redact(yield* Check.text(given.summary ?? anchor ?? refs?.join(", ") ?? "", "summary"))
    const todo_id = (yield* Check.given(given.todoId, (id) => find(tx, id)))?.todo_id ?? turn?.todo_id
    const evidence = evidenceOf(tx, {
      kind: anchor ? "mutation_anchor" : (given.kind ?? "bundle"),
      summary,
      todo_id,
      turn_id: turn?.turn_id,
      refs,
      anchor,
    })
    yield* tx.record({
      kind: merged ? "pr_merge" : "evidence_add",
      summary: Text.oneLine(summary, 300),
      subject: todo_id,
      evidence: [evidence],
    })
    for (const condition of merged ? new Set([merged, bare(merged)]) : []) yield* meet(tx, condition)
    return evidence
  })

/** Newest first. */
export const list = (
  caller: Caller,
  filter: { readonly todoId?: string | undefined; readonly limit?: number | undefined } = {},
): Request<ReadonlyArray<Evidence>> =>
  inspect(caller, function* (view) {
    const todo = yield* Check.given(filter.todoId, (id) => find(view, id))
    return yield* view.evidence({ todoId: todo?.todo_id, limit: filter.limit })
  })
