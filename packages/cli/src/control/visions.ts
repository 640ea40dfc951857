/** A vision, as flags and as text. */
import type { VisionPacket, Visions } from "@loopx/interpreter"
import { type Command, Flag } from "effect/cli"
import { optional } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import { fields, lines, spaced } from "./words.ts"

/** `--agent-id` would make the owner act as that agent. */
export const ofFlag = { of: textFlag("of", "AGENT", "Whose vision, if the goal has several agents") }

export const packetFlags = {
  vision_summary: textFlag("vision-summary", "TEXT", "Where the work is heading (420 characters)"),
  acceptance_summary: textFlag("acceptance-summary", "TEXT", "When that is met (420)"),
  role_scope: textFlag("role-scope", "TEXT", "What is this agent's to do (280)"),
  replan_trigger_summary: textFlag("replan-trigger-summary", "TEXT", "A gap that still has to be closed (240)"),
  dreaming_policy: textFlag("dreaming-policy", "TEXT", "When to propose changes (240)"),
  last_patch_summary: textFlag("last-patch-summary", "TEXT", "What this changes (240)"),
  advancement_policy: optional(
    Flag.withMetavar(Flag.Literals("advancement-policy", ["as_needed", "repeat_until_closed"]), "POLICY"),
    "How the agent keeps going",
  ),
} satisfies Record<keyof VisionPacket, unknown> & Command.Command.Config

const nextSteps: Partial<Record<Visions.Standing["state"], string>> = {
  unset: "A plain plan needs none. To start one: loopx vision set --vision-summary TEXT --acceptance-summary TEXT",
  draft: "To put it in force: loopx vision set",
  dream_proposal: "The owner decides: loopx vision adopt, or loopx vision dismiss",
  replan_required: "`loopx run` gives the agent a planning turn. To answer it yourself: loopx refresh-state --help",
}

export const describeVision = ({ agent_id, state, vision, obligation, acceptance_gaps }: Visions.Standing): string =>
  lines(
    state === "unset" ? `Agent ${agent_id} has no vision.` : `The vision of ${agent_id}: ${spaced(state)}`,
    fields([
      ["Vision", vision?.packet.vision_summary],
      ["Met when", vision?.packet.acceptance_summary],
      ["Role", vision?.packet.role_scope],
      ["Dreaming", vision?.packet.dreaming_policy],
      ["Advances", vision?.packet.advancement_policy && spaced(vision.packet.advancement_policy)],
      ["Last patch", vision?.packet.last_patch_summary],
      ["Checkpoint", vision?.checkpoint && spaced(vision.checkpoint)],
      ["Path", vision?.path && [spaced(vision.path.outcome), ...(vision.path.evidence_refs ?? [])].join(", ")],
      ["Gaps", acceptance_gaps],
      ["Proposal", vision?.dream],
      ["Replan", obligation && `${obligation.reason} (${obligation.id})`],
    ]),
    nextSteps[state],
  )
