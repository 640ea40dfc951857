/** Whose work it is, how it reaches the goal's branch, and what follows when one agent waits for another. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next, effects } from "./Next.ts"
import { yes } from "./Rules.ts"

const waiting = ["owner_route_wait", "blocking"] as const

/** The handoff table. `loopx machines show handoff` prints its rules. */
export const machine = Machine.make({
  name: "handoff",
  summary: "Routes work among agents, from a claim to a merge or a review.",
  states: {
    open_work: "Nobody has it.",
    claimed_by_agent: "An agent has it.",
    workspace_guard: "The asking agent and its workspace are being checked.",
    agent_delivery: "The agent may work on it.",
    reassigned: "It has to go to another agent or another workspace.",
    self_merged: "Small and validated, so it merges without review.",
    owner_route_wait: "Somebody else has to act first.",
    blocking: "The other party has not finished.",
    cleared_with_successor: "The other party finished, and there is work that carries on.",
    cleared_without_successor: "The other party finished, and nothing says what comes next.",
    cleared_no_followup: "The other party finished and said that nothing follows.",
    superseded: "The handoff was replaced.",
    deferred: "The handoff waits for a condition.",
    successor_replan: "The waiting agent has to decide what comes next.",
    successor_run: "The waiting agent carries on.",
    done: "Nothing is left to route.",
  },
  initial: Machine.at("open_work"),
  input: Schema.TaggedUnion({
    Claim: {},
    Ask: {},
    Guard: { ownsIt: yes, workspaceFree: yes },
    Deliver: { broad: yes, ownerHeld: yes },
    Project: {
      status: Schema.Literals(["unfinished", "deferred", "superseded", "done"]),
      noFollowup: yes,
      successor: yes,
    },
    Follow: {},
  }),
  decision: Schema.Literals(["check", "deliver", "reassign", "merge", "review", "wait", "run", "replan", "close"]),
  effect: Next,
  rules: (rule) => [
    rule("claim", {
      from: "open_work",
      on: "Claim",
      to: "claimed_by_agent",
      decision: "check",
      because: "It is claimed.",
    }),
    rule("ask", {
      from: "claimed_by_agent",
      on: "Ask",
      to: "workspace_guard",
      decision: "check",
      because: "An agent asks to work on it.",
    }),
    rule("wrong-owner", {
      from: "workspace_guard",
      on: "Guard",
      when: ({ input }) => !input.ownsIt,
      to: "reassigned",
      decision: "reassign",
      because: "The todo is not for this agent.",
    }),
    rule("wrong-workspace", {
      from: "workspace_guard",
      on: "Guard",
      when: ({ input }) => !input.workspaceFree,
      to: "reassigned",
      decision: "reassign",
      because: "Another agent's turn is editing this checkout.",
    }),
    rule("cleared-to-work", {
      from: "workspace_guard",
      on: "Guard",
      to: "agent_delivery",
      decision: "deliver",
      because: "The todo is this agent's, and it has its workspace to itself.",
    }),
    rule("owner-held", {
      from: "agent_delivery",
      on: "Deliver",
      when: ({ input }) => input.ownerHeld,
      to: "owner_route_wait",
      decision: "review",
      because: "The change touches paths that the owner reviews.",
      next: effects("AskOwner"),
    }),
    rule("broad-change", {
      from: "agent_delivery",
      on: "Deliver",
      when: ({ input }) => input.broad,
      to: "owner_route_wait",
      decision: "review",
      because: "The change is too large to merge unseen.",
      next: effects("AskOwner"),
    }),
    rule("small-change", {
      from: "agent_delivery",
      on: "Deliver",
      to: "self_merged",
      decision: "merge",
      because: "The change is small and validated.",
    }),
    rule("replaced", {
      from: waiting,
      on: "Project",
      when: ({ input }) => input.status === "superseded",
      to: "superseded",
      decision: "run",
      because: "The handoff was replaced.",
    }),
    rule("put-off", {
      from: waiting,
      on: "Project",
      when: ({ input }) => input.status === "deferred",
      to: "deferred",
      decision: "wait",
      because: "The handoff waits for its condition.",
    }),
    rule("not-finished", {
      from: waiting,
      on: "Project",
      when: ({ input }) => input.status === "unfinished",
      to: "blocking",
      decision: "wait",
      because: "The other party has not finished.",
    }),
    rule("nothing-follows", {
      from: waiting,
      on: "Project",
      when: ({ input }) => input.noFollowup,
      to: "cleared_no_followup",
      decision: "close",
      because: "It is finished, and nothing follows.",
    }),
    rule("successor-exists", {
      from: waiting,
      on: "Project",
      when: ({ input }) => input.successor,
      to: "cleared_with_successor",
      decision: "run",
      because: "It is finished, and a todo carries on from it.",
    }),
    rule("successor-missing", {
      from: waiting,
      on: "Project",
      to: "cleared_without_successor",
      decision: "replan",
      because: "It is finished, with neither a successor nor word that none is needed.",
    }),
    rule("plan-successor", {
      from: "cleared_without_successor",
      on: "Follow",
      to: "successor_replan",
      decision: "replan",
      because: "What comes next is decided before other work.",
    }),
    rule("run-successor", {
      from: ["cleared_with_successor", "superseded"],
      on: "Follow",
      to: "successor_run",
      decision: "run",
      because: "The waiting agent carries on.",
    }),
    rule("keep-waiting", {
      from: "deferred",
      on: "Follow",
      to: "owner_route_wait",
      decision: "wait",
      because: "The waiting agent still waits.",
    }),
    rule("finish", {
      from: ["cleared_no_followup", "self_merged"],
      on: "Follow",
      to: "done",
      decision: "close",
      because: "Nothing is left to route.",
    }),
  ],
  otherwise: { decision: "wait", because: "Nothing has changed." },
  invariants: [
    {
      name: "A broad or owner-held change never merges unseen",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "merge" || (input._tag === "Deliver" && !input.broad && !input.ownerHeld),
    },
    {
      name: "An agent works only on its own todo, in a workspace of its own",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "deliver" || (input._tag === "Guard" && input.ownsIt && input.workspaceFree),
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
