/** Puts an input to one of the guard's machines, through the middleware, and holds the answer to what can be done. */
import { Machine, type Trace } from "@loopx/core"
import { acknowledgement } from "./machines/ack.ts"
import { enablement } from "./machines/enablement.ts"
import { failureStreak } from "./machines/failure.ts"
import { textLadder } from "./machines/ladder.ts"
import { signatureBlock } from "./machines/repeat.ts"
import { scriptWindows } from "./machines/scripts.ts"
import { stall, type StallTypes } from "./machines/stall.ts"
import { promptWindow } from "./machines/window.ts"
import type { MachineStep } from "./middleware.ts"
import type { Settings } from "./settings.ts"
import type { Control, Draft, GuardMachines, Parts } from "./state.ts"

/** `Middleware` with the machines' full types. It compiles only while the published names match the tables. */
type Wrappers = {
  readonly [K in keyof GuardMachines]?: (
    next: MachineStep<GuardMachines[K]>,
    event: Trace.Event | Control,
  ) => MachineStep<GuardMachines[K]>
}

/** One step of the guard, while it is under way. */
export interface Pass {
  readonly draft: Draft
  readonly settings: Settings
  readonly middleware: ReadonlyArray<Wrappers>
  readonly event: Trace.Event | Control
  /** Why middleware objected where the table did not. The guard's own account of the evidence would then mislead. */
  overruled: string | undefined
}

export const tables: { readonly [K in keyof GuardMachines]: Machine.Runnable<GuardMachines[K]> } = {
  window: promptWindow,
  repeat: signatureBlock,
  ack: acknowledgement,
  failure: failureStreak,
  ladder: textLadder,
  scripts: scriptWindows,
  enablement,
  stall,
}

/** Where the table's own way to this decision leaves the machine: its most general rule that decides so, else nowhere new. */
const snapshotAfter = <T extends Machine.Types>(
  table: Machine.Runnable<T>,
  situation: Machine.Situation<T>,
  decision: T["decision"],
): Machine.Snapshot<T> =>
  table.rules
    .findLast((rule) => rule.decision === decision && rule.on.includes(situation.input._tag))
    ?.force?.(situation) ?? situation

const objections = new Set(["warn", "stalled", "failing", "remark", "steer", "block", "abort_and_resume", "abort"])

const throughMiddleware = <K extends keyof GuardMachines>(pass: Pass, part: K): MachineStep<GuardMachines[K]> => {
  let own: Machine.Transition<GuardMachines[K]> | undefined
  const table: MachineStep<GuardMachines[K]> = (snapshot, input) =>
    (own = Machine.step<GuardMachines[K]>(tables[part], snapshot, input))
  const wrapped = pass.middleware.reduceRight((next, layer) => layer[part]?.(next, pass.event) ?? next, table)
  return (snapshot, input) => {
    const transition = wrapped(snapshot, input)
    const { interpretation } = transition
    if (interpretation.decision === own?.interpretation.decision) return transition
    if (objections.has(interpretation.decision)) pass.overruled = interpretation.observation
    if (transition.state !== own?.state || transition.memory !== own.memory) return transition
    // What the overruled rule would have remembered, such as a block, did not happen.
    const { state, memory } = snapshotAfter<GuardMachines[K]>(
      tables[part],
      { ...snapshot, input },
      interpretation.decision,
    )
    return { state, memory, interpretation }
  }
}

type Decided<T extends Machine.Types, Decision> = Machine.Interpretation<T> & { readonly decision: Decision }

const isOneOf = <T extends Machine.Types, Decision extends string>(
  interpretation: Machine.Interpretation<T>,
  possible: ReadonlyArray<Decision>,
): interpretation is Decided<T, Decision> => {
  const all: ReadonlyArray<string> = possible
  return all.includes(interpretation.decision)
}

const held = <T extends Machine.Types, Decision extends string>(
  interpretation: Machine.Interpretation<T>,
  possible: ReadonlyArray<Decision>,
): Decided<T, Decision> => {
  if (isOneOf(interpretation, possible)) return interpretation
  const { machine, rule, decision, input } = interpretation
  throw new Error(
    `rule "${rule}" of ${machine} decided "${decision}" on ${input._tag}, which cannot be carried out; decide ${possible.join(" or ")}`,
  )
}

const transit = <K extends keyof GuardMachines>(
  pass: Pass,
  part: K,
  snapshot: Machine.Snapshot<GuardMachines[K]>,
  input: GuardMachines[K]["input"],
): Machine.Transition<GuardMachines[K]> =>
  pass.middleware.length === 0
    ? Machine.step<GuardMachines[K]>(tables[part], snapshot, input)
    : throughMiddleware(pass, part)(snapshot, input)

/** Steps one machine and keeps its new snapshot. `possible` lists the decisions that the caller carries out. */
export const decide = <K extends keyof Parts, const Decision extends GuardMachines[K]["decision"]>(
  pass: Pass,
  part: K,
  input: GuardMachines[K]["input"],
  possible: ReadonlyArray<Decision>,
): Decided<GuardMachines[K], Decision> => {
  const all: { [P in keyof Parts]: Machine.Snapshot<GuardMachines[P]> } = pass.draft
  const snapshots: { [P in K]: Machine.Snapshot<GuardMachines[P]> } = all
  const { state, memory, interpretation } = transit(pass, part, snapshots[part], input)
  snapshots[part] = { state, memory }
  return held(interpretation, possible)
}

/** The stall table keeps nothing, and each of its decisions can be carried out. */
export const decideStall = (pass: Pass, input: StallTypes["input"]): Machine.Interpretation<StallTypes> =>
  held(transit(pass, "stall", stall.initial, input).interpretation, ["pass", "stalled", "failing", "remark"])
