/** What middleware may know of the guard's machines: the names in their tables, and nothing of their memory or facts. */
import type { Machine, Trace } from "@loopx/core"
import type { Control } from "./state.ts"

/** One synchronous step of a machine. */
export type MachineStep<T extends Machine.Types> = (
  snapshot: Machine.Snapshot<T>,
  input: T["input"],
) => Machine.Transition<T>

/**
 * Wraps the step of a machine with these states, inputs and decisions. `event` is what the guard was told. An input
 * shows only its `_tag`, and the memory is passed on unread: both change as the guard improves.
 */
export type MachineMiddleware<State extends string, Tag extends string, Decision extends string> = <
  Memory,
  Input extends { readonly _tag: Tag },
  Next,
>(
  next: MachineStep<Machine.TypesFrom<State, Memory, Input, Decision, Next>>,
  event: Trace.Event | Control,
) => MachineStep<Machine.TypesFrom<State, Memory, Input, Decision, Next>>

/** Sees each step of the machines that it names, and may decide otherwise. Of several, the first is the outermost. */
export interface Middleware {
  /** What the guard remembers of the prompt. */
  readonly window?: MachineMiddleware<
    "EMPTY" | "ACCUMULATING" | "FULL",
    "Call" | "Result" | "Text" | "Expire" | "ForgetTool" | "ForgetFailures" | "Reset",
    "record" | "forget"
  >
  /** Whether a call may run, or is a repeat. */
  readonly repeat?: MachineMiddleware<
    "CLEAN" | "BLOCKED" | "ESCALATED",
    "Call" | "Evict" | "Acknowledge" | "Reset",
    "allow" | "block" | "abort"
  >
  /** Whether the model may lift a block. */
  readonly ack?: MachineMiddleware<
    "NOTHING" | "PENDING",
    "Block" | "NestedBlock" | "Ack" | "Reset",
    "offer" | "withhold" | "accept" | "refuse" | "clear"
  >
  /** Runs of failures. */
  readonly failure?: MachineMiddleware<
    "HEALTHY" | "STREAK" | "BLOCKED",
    "Failed" | "Succeeded" | "Progressed" | "Call" | "Reset",
    "allow" | "count" | "warn" | "block" | "clear"
  >
  /** Whether a sign of a loop draws a steer or an abort. */
  readonly ladder?: MachineMiddleware<
    "IDLE" | "STEERED" | "ABORTED",
    "Signal" | "Flood" | "Batch" | "NestedBlock" | "Progressed" | "Reset",
    "pass" | "steer" | "block" | "abort_and_resume" | "abort"
  >
  /** The calls that a script makes. */
  readonly scripts?: MachineMiddleware<
    "NONE" | "LIVE" | "DONE" | "GONE",
    "Call" | "Result" | "Finish" | "Message" | "Reset",
    "allow" | "block" | "abort" | "steer" | "record" | "forget"
  >
  /** Whether the guard watches at all. */
  readonly enablement?: MachineMiddleware<
    "ON" | "OFF_SETTINGS" | "OFF_ENV" | "SUSPENDED",
    "Event" | "Suspend" | "Resume",
    "watch" | "bypass"
  >
  /** Whether the agent has stopped learning. */
  readonly stall?: MachineMiddleware<"WEIGHING", "Result", "pass" | "stalled" | "failing" | "remark">
}
