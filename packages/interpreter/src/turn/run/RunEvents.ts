/** What a run tells of itself as it goes on. */
import type { HostEvent } from "@loopx/core"
import type { Verdict } from "../../facts/Verdict.ts"
import type { Goal } from "../../model/Goal.ts"
import type { Trouble } from "../../model/Trouble.ts"
import type { Turn } from "../../model/Turn.ts"
import type { Mode } from "../../workspace/Workspace.ts"
import type { Chore } from "../Worker.ts"

/** What `onEvent` is told as a run goes on. */
export type Event =
  | { readonly type: "started"; readonly goal: Goal; readonly agentIds: ReadonlyArray<string> }
  | { readonly type: "turn_started"; readonly turn: Turn; readonly attempt: number; readonly mode: Mode }
  /** Until the first of these, the checks run for their baseline. */
  | {
      readonly type: "phase"
      readonly turn: Turn
      readonly phase: "working" | "validating" | "reviewing" | "final_review"
    }
  | { readonly type: "host"; readonly turn: Turn; readonly event: HostEvent }
  | { readonly type: "turn_settled"; readonly turn: Turn }
  | { readonly type: "backing_off"; readonly millis: number }
  /** The host `to` takes the turns for as long as another's trouble lasts. */
  | { readonly type: "falling_back"; readonly trouble: Trouble; readonly to: string }
  | { readonly type: "waiting"; readonly verdict: Verdict }
  | Chore
