/** What is known about a turn. Each stage adds to it. */
import type { Ruling } from "../machines/Next.ts"
import type { Concern, Proof, Review } from "../model/Assurance.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import type { Citation, Usage } from "../model/Fields.ts"
import type { FileNote } from "../model/FileNote.ts"
import type { Draft } from "../model/PlanRecord.ts"
import type { HostCause } from "../model/Trouble.ts"
import type { DiffSize, Ending, Intervention } from "../model/Turn.ts"
import type { Changes, Merge } from "../workspace/Workspace.ts"
import type * as Validation from "./Validation.ts"

/** A failure of the host. It shows in `status` and sends a notice. */
export interface HostFailure {
  readonly cause: HostCause
  /** The host's own words. */
  readonly detail?: string | undefined
  /** When a `limit` ends, in epoch milliseconds. No turn with this host begins before then. */
  readonly resetsAt?: number | undefined
}

/** What a harness says about the agent's part of a turn. */
export interface Report {
  /** Default: `completed`. */
  readonly ending?: Ending | undefined
  /** The cause of any other ending. */
  readonly detail?: string | undefined
  /** Where the ending was the host's doing. */
  readonly failure?: HostFailure | undefined
  /** The whole turn's. loopx measures the time itself. */
  readonly usage?: Partial<Omit<Usage, "time_ms">> | undefined
  /** The end of what the agent said and printed. */
  readonly output?: string | undefined
  readonly interventions?: ReadonlyArray<Intervention> | undefined
}

/** Where validated work went. */
export type Landing =
  | Merge
  | { readonly result: "kept"; readonly commit: string | undefined }
  | { readonly result: "review"; readonly commit: string; readonly rule: Citation }

/** The report, and what loopx saw for itself. */
export interface Findings extends Report {
  readonly changes?: Changes | undefined
  readonly results?: Validation.Results | undefined
  /** The terms under which the checks ran. Left out if they did not. */
  readonly terms?: string | undefined
  /** Some of the evidence in the agent's claim exists. */
  readonly resolves?: boolean | undefined
  /** Why a pass of the checks would mean nothing, and the files that are the cause. */
  readonly voided?:
    | { readonly cause: "disarmed" | "left_out" | "tick"; readonly paths: ReadonlyArray<string> }
    | undefined
  readonly proof?: Proof | undefined
  readonly concerns?: ReadonlyArray<Concern> | undefined
  /** The check that failed with the tests as they were before. */
  readonly oldTests?: CheckResult | undefined
  readonly review?: Review | undefined
  /** `covers` counts the deliveries that it read. */
  readonly finalReview?: (Review & { readonly covers: number }) | undefined
  /** Whether the change may merge by itself, where that is in question. */
  readonly route?: Ruling | undefined
  /** The commit that was to be merged, and the checks' results on the merged files. */
  readonly commit?: string | undefined
  readonly mergedResults?: Validation.Results | undefined
  /** The size of the commit on the branch, where `changes` does not give it. */
  readonly committed?: DiffSize | undefined
  readonly landing?: Landing | undefined
  /** The plan file that a planning turn wrote, with a line for each item and each command. */
  readonly draft?:
    | (Draft & { readonly items: ReadonlyArray<string>; readonly commands: ReadonlyArray<string> })
    | undefined
  readonly parkedRef?: string | undefined
  readonly fileNotes?: ReadonlyArray<FileNote> | undefined
}
