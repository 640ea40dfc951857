/** Writing an agent's vision, its checkpoints and its replans. */
import { Effect } from "effect"
import type { LoopxError, Machine } from "@loopx/core"
import { surfaceThreshold } from "../facts/Decision.ts"
import { isInForce, obligationId, review } from "../facts/VisionReview.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import { agentAmong, findAgent } from "../facts/Lookup.ts"
import { asksFor } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import { type Types, machine } from "../machines/VisionMachine.ts"
import type { Agent, PathDelta, Vision, VisionPacket } from "../model/Agent.ts"
import * as Check from "../model/Check.ts"
import type { Citation } from "../model/Fields.ts"
import { type DeliveryOutcome, isSurface } from "../model/Turn.ts"
import * as VisionSizes from "../model/VisionSizes.ts"
import type { Checks } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { save } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"
import { inspect } from "./Transactions.ts"

/** An agent's vision, and whether it calls for a replan. */
export interface Standing {
  readonly agent_id: string
  /** The stored state, or `replan_required` when a trigger has fired. */
  readonly state: Vision["state"]
  readonly vision: Vision | null
  readonly obligation: { readonly id: string; readonly trigger: string; readonly reason: string } | null
  /** What stands between the work done and the vision's acceptance. */
  readonly acceptance_gaps: ReadonlyArray<string>
}

const step = (
  agent: Agent,
  state: Types["state"],
  input: Types["input"],
): Effect.Effect<Machine.Transition<Types>, LoopxError> =>
  enforce(machine, state, input, `The vision of ${agent.agent_id}`)

const standingOf = Effect.fnUntraced(function* (view: View, agentId: string | undefined): Checks<Standing> {
  const agents = yield* view.agents
  const agent = yield* agentAmong(agents, agentId)
  const { vision } = agent
  const reviewed = yield* review(view, agents, yield* Handoffs.pending(view), agent)
  const { rule, decision, observation } = reviewed.interpretation
  const { state } =
    reviewed.state === "drift_detected" ? yield* step(agent, reviewed.state, { _tag: "Accept" }) : reviewed
  const gaps = [
    vision?.packet.replan_trigger_summary,
    vision?.checkpoint === "missing_required" ? "vision_checkpoint_missing" : undefined,
  ]
  return {
    agent_id: agent.agent_id,
    state,
    vision: vision ?? null,
    obligation:
      decision === "replan" ? { id: obligationId(view, agent, rule), trigger: rule, reason: observation } : null,
    acceptance_gaps: isInForce(vision) ? gaps.filter((gap) => gap !== undefined) : [],
  }
})

/** The vision of the caller's agent, or of the only one. */
export const get = (caller: Caller): Request<Standing> => inspect(caller, (view) => standingOf(view, caller.agentId))

const keep = Effect.fnUntraced(function* (
  tx: Transaction,
  agent: Agent,
  vision: Vision,
  kind: string,
  rule: Citation,
): Checks<Standing> {
  yield* tx.record({ kind, summary: rule.observation, rule, agents: [{ ...agent, vision }] })
  return yield* standingOf(tx, agent.agent_id)
})

/** Fields that are left out stay. An empty text clears one. */
const patched = (packet: VisionPacket = {}, patch: VisionPacket = {}): VisionPacket => {
  const field = (name: Exclude<keyof VisionPacket, "advancement_policy">) =>
    (patch[name] ?? packet[name])?.trim() || undefined
  return {
    vision_summary: field("vision_summary"),
    role_scope: field("role_scope"),
    acceptance_summary: field("acceptance_summary"),
    replan_trigger_summary: field("replan_trigger_summary"),
    dreaming_policy: field("dreaming_policy"),
    last_patch_summary: field("last_patch_summary"),
    advancement_policy: patch.advancement_policy ?? packet.advancement_policy,
  }
}

const isComplete = (packet: VisionPacket): boolean =>
  packet.vision_summary !== undefined && packet.acceptance_summary !== undefined

const seed = Effect.fnUntraced(function* (
  tx: Transaction,
  agent: Agent,
  patch: VisionPacket,
  draft: boolean,
): Checks<Standing> {
  const before = agent.vision
  const packet = patched(before?.state === "draft" ? before.packet : {}, patch)
  yield* VisionSizes.check(packet)
  const seeded = yield* step(agent, before?.state ?? "unset", { _tag: "Seed" })
  const { state, interpretation } = draft
    ? seeded
    : yield* step(agent, seeded.state, { _tag: "Activate", complete: isComplete(packet) })
  return yield* keep(tx, agent, { state, packet, objective: tx.goal.objective }, "vision_set", interpretation)
})

/** What an agent reports about its direction. */
export interface Refresh {
  /** Whose vision, when the owner writes it. Default: the caller's, or the only agent's. */
  readonly agentId?: string | undefined
  readonly patch?: VisionPacket | undefined
  /** Why the vision stands as it is. */
  readonly unchangedReason?: string | undefined
  readonly path?: PathDelta | undefined
  readonly deliveryOutcome?: DeliveryOutcome | undefined
  /** The objective is met and nothing follows. It retires the vision. */
  readonly noFollowup?: boolean | undefined
  /** Refuses the write if the obligation is no longer this one. */
  readonly obligationId?: string | undefined
}

const subjectOf = (tx: Transaction, agentId: string | undefined) => findAgent(tx, tx.caller.agentId ?? agentId)

const todoChanges = ["todo_add", "todo_update", "todo_supersede", "todo_reopen", "todo_defer", "todo_unclaim"]

/** A checkpoint that leaves the vision's words as they are. */
const confirm = Effect.fnUntraced(function* (
  tx: Transaction,
  agent: Agent,
  before: Vision,
  state: Vision["state"],
  { deliveryOutcome, path }: Refresh,
  hasReason: boolean,
): Checks<Standing> {
  const material = deliveryOutcome !== undefined && deliveryOutcome !== "surface_only"
  const { interpretation: rule } = yield* step(agent, state, {
    _tag: "Checkpoint",
    material,
    hasReason,
  })
  const checkpoint =
    rule.decision === "unchanged_with_reason" || rule.decision === "missing_required"
      ? rule.decision
      : before.checkpoint
  return yield* keep(
    tx,
    agent,
    { ...before, path: path ?? before.path, checkpoint },
    rule.decision === "unchanged_with_reason" ? "vision_checkpoint" : "vision_note",
    rule,
  )
})

/** A patch to the vision, or the answer to a required replan. */
const revise = Effect.fnUntraced(function* (
  tx: Transaction,
  agent: Agent,
  before: Vision,
  state: Vision["state"],
  {
    packet,
    path,
    hasDelta,
  }: { readonly packet: VisionPacket; readonly path: PathDelta | undefined; readonly hasDelta: boolean },
): Checks<Standing> {
  const replanning = state === "replan_required"
  const drafted = replanning ? (yield* step(agent, state, { _tag: "Draft", hasDelta })).state : state
  const proposed = yield* step(agent, drafted, { _tag: "Patch" })
  const applied = yield* step(agent, proposed.state, { _tag: "Apply", complete: isComplete(packet) })
  const base = {
    state: applied.state,
    packet,
    objective: tx.goal.objective,
    path: path ?? before.path,
    checkpoint: "patched",
  } as const
  // A replan starts every trigger's count afresh. A patch in passing does not.
  const vision: Vision = replanning
    ? {
        ...base,
        watching: path?.outcome === "wait" || path?.outcome === "ask_human" || undefined,
        reviewed_lane: tx.count(`owned/${agent.agent_id}`),
      }
    : { ...before, ...base, dream: undefined }
  const replans = replanning ? (agent.replans ?? 0) + 1 : agent.replans
  return yield* keep(tx, { ...agent, replans }, vision, "vision_checkpoint", applied.interpretation)
})

/** A reason answers a replan that a missing checkpoint calls for, unless a weightier trigger stands before it. */
const owesOnlyCheckpoint = Effect.fnUntraced(function* (tx: Transaction, agent: Agent): Checks<boolean> {
  const { interpretation } = yield* review(tx, yield* tx.agents, yield* Handoffs.pending(tx), agent)
  return asksFor(interpretation, "Advise")?.about === "checkpoint"
})

/** A checkpoint after progress, or the answer to a required replan. A full patch also starts a vision. */
export const refresh = (caller: Caller, given: Refresh): Request<Standing> =>
  transact(caller, function* (tx, turn) {
    const agent = yield* subjectOf(tx, given.agentId)
    const { state, obligation } = yield* standingOf(tx, agent.agent_id)
    const { path, deliveryOutcome, noFollowup } = given
    // A planning turn's own changes to the todos may have cleared its obligation already.
    if (given.obligationId !== undefined && ![obligation?.id, turn?.obligation_id].includes(given.obligationId)) {
      return yield* Check.invalid(
        "unknown_obligation",
        `${Check.quoted(given.obligationId)} is not the open obligation.`,
        "Run `loopx vision show` to see it.",
      )
    }
    const before = agent.vision
    const packet = patched(before?.packet, given.patch)
    const reason = yield* Check.optional(given.unchangedReason, "reason")
    yield* VisionSizes.check(packet, { ...path, unchanged_reason: reason })
    const changed = JSON.stringify(packet) !== JSON.stringify(patched(before?.packet))

    // The goal's own triggers, such as a missing plan, clear only when their cause is gone.
    if (obligation && given.obligationId === obligation.id && state !== "replan_required")
      yield* step(agent, "replan_required", { _tag: "Draft", hasDelta: changed || noFollowup === true })

    // Said of a handoff, "nothing follows" closes that handoff, and neither the vision nor the goal.
    const lacking = noFollowup && obligation ? yield* Handoffs.lackingSuccessor(tx, agent.agent_id) : []
    if (lacking.length > 0) {
      for (const todo of lacking)
        yield* save(tx, { ...todo, no_followup: true }, { kind: "todo_update", summary: "Nothing follows it." })
      return yield* standingOf(tx, agent.agent_id)
    }

    const streak =
      deliveryOutcome && !turn && surfaceThreshold(tx.goal)
        ? { surface_streak: isSurface(deliveryOutcome) ? (tx.goal.surface_streak ?? 0) + 1 : undefined }
        : {}
    yield* tx.record({
      kind: "refresh_state",
      summary: reason ?? deliveryOutcome ?? (noFollowup ? "Nothing follows." : "State was refreshed."),
      goal: { ...tx.goal, ...streak, no_followup: (noFollowup && tx.count("work") === 0) || tx.goal.no_followup },
      turns: turn && deliveryOutcome ? [{ ...turn, delivery_outcome: deliveryOutcome }] : undefined,
    })
    if (!isInForce(before))
      return yield* changed ? seed(tx, agent, given.patch ?? {}, false) : standingOf(tx, agent.agent_id)

    if (noFollowup || path?.outcome === "stop") {
      const retired = yield* step(agent, state, { _tag: "Retire" })
      return yield* keep(
        tx,
        agent,
        { ...before, state: retired.state, path, checkpoint: "retired" },
        "vision_retire",
        retired.interpretation,
      )
    }
    if (state !== "replan_required" && !changed)
      return yield* confirm(tx, agent, before, state, given, reason !== undefined)
    const wrote = (yield* tx.leases).find((lease) => lease.turn_id === turn?.turn_id)?.writebacks ?? []
    const hasDelta =
      changed ||
      path?.evidence_refs !== undefined ||
      wrote.some((kind) => todoChanges.includes(kind)) ||
      (reason !== undefined && (yield* owesOnlyCheckpoint(tx, agent)))
    return yield* revise(tx, agent, before, state, { packet, path, hasDelta })
  })

/** Starts a vision, or with `draft` only writes one down. To change one that is in force, `refresh` it. */
export const set = (
  caller: Caller,
  options: {
    readonly agentId?: string | undefined
    readonly packet: VisionPacket
    readonly draft?: boolean | undefined
  },
): Request<Standing> =>
  transact(caller, function* (tx) {
    return yield* seed(tx, yield* subjectOf(tx, options.agentId), options.packet, options.draft === true)
  })

const move =
  (kind: string, input: (caller: Caller) => Types["input"]) =>
  (
    caller: Caller,
    options: { readonly agentId?: string | undefined; readonly dream?: string } = {},
  ): Request<Standing> =>
    transact(caller, function* (tx) {
      const agent = yield* subjectOf(tx, options.agentId)
      const { state, interpretation } = yield* step(agent, agent.vision?.state ?? "unset", input(caller))
      const dream =
        state === "active"
          ? undefined
          : ((yield* Check.given(options.dream, (text) => Check.text(text, "proposal"))) ?? agent.vision?.dream)
      yield* VisionSizes.check({}, { dream })
      return yield* keep(
        tx,
        agent,
        { packet: {}, objective: tx.goal.objective, ...agent.vision, state, dream },
        kind,
        interpretation,
      )
    })

/** A move of the vision of `agentId`: by default the caller's agent, or the only one. */
export type Move = (caller: Caller, options?: { readonly agentId?: string | undefined }) => Request<Standing>

/** Proposes a change to the vision. It is advice until the owner adopts it. */
export const dream: (
  caller: Caller,
  options: { readonly agentId?: string | undefined; readonly dream: string },
) => Request<Standing> = move("vision_dream", () => ({ _tag: "Dream" }))
/** Takes up a proposed change. Only the owner may. */
export const adopt: Move = move("vision_adopt", (caller) => ({ _tag: "Adopt", byOwner: caller.agentId === undefined }))
/** Drops a proposed change. */
export const dismiss: Move = move("vision_dismiss", () => ({ _tag: "Dismiss" }))
/** Ends a vision that another is to replace. */
export const supersede: Move = move("vision_supersede", () => ({ _tag: "Supersede" }))
/** Ends a vision that is no longer needed. */
export const retire: Move = move("vision_retire", () => ({ _tag: "Retire" }))
