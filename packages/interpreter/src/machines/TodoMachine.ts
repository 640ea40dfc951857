/** The life of a todo. `running` and `resume_ready` are derived from leases and the clock, and are never stored. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { attemptDefaults } from "../model/Attempts.ts"
import { Next, advise, effects } from "./Next.ts"
import { askOwner, illegal, yes } from "./Rules.ts"

export const { maxAttempts } = attemptDefaults

/**
 * `agent` holds the todo, or nobody does. `peer` is an agent that another's claim or turn keeps out. `bystander` is one
 * that may not do the work: it is excluded, or waits for it, or the todo is the owner's own to do.
 */
const by = Schema.Literals(["owner", "agent", "peer", "bystander"])

const save = effects("Save")

/** Only a turn has edits of its own to commit. */
const commitsInTurn = ({ state, input }: { state: string; input: { by: string } }): ReadonlyArray<Next> =>
  state === "running" && input.by === "agent" ? effects("Commit", "Save")() : save()

const pending = ["open", "claimed", "running"] as const
const parked = ["blocked", "deferred", "resume_ready", "successor_replan"] as const
const unfinished = [...pending, ...parked] as const

/** The todo table. `loopx machines show todo` prints its rules. */
export const machine = Machine.make({
  name: "todo",
  summary: "The life of one piece of work, from a suggestion to its archive.",
  states: {
    suggested: "An idea that is not on the list yet.",
    open: "On the list.",
    claimed: "Routed to one agent. A claim is no lock.",
    running: "A live turn is working on it.",
    done: "Finished, with evidence.",
    successor_open: "Finished, and another todo carries on from it.",
    archived: "Finished and out of sight.",
    blocked: "Stopped by a known cause.",
    deferred: "Waiting for a stated condition.",
    resume_ready: "Its condition is met.",
    successor_replan: "Chosen to be taken up again.",
    superseded: "Replaced or dropped. Its history stays.",
    replacement_open: "Replaced, and the replacement is on the list.",
  },
  initial: Machine.at("suggested"),
  input: Schema.TaggedUnion({
    Promote: { by },
    Edit: { by, touchesAuthority: yes },
    Claim: { by, excluded: yes },
    Unclaim: { by },
    Start: {},
    Complete: {
      by,
      gated: yes,
      validated: yes,
      /** Outside a turn: the goal is paused, or a todo that this one depends on is not finished. */
      paused: Schema.optional(yes),
      waiting: Schema.optional(yes),
    },
    Fail: { attempts: Schema.Int, sameAsLast: yes, limit: Schema.optional(Schema.Int) },
    Continue: {},
    Release: {},
    Block: { by },
    Defer: { by },
    Resume: {},
    Reopen: { by },
    Supersede: { by, replaced: yes, writtenByOwner: yes, lastAttempt: yes },
    Follow: {},
    Archive: { by },
  }),
  decision: Schema.Literals(["open", "claimed", "deferred", "blocked", "done", "superseded", "keep", "refuse"]),
  effect: Next,
  rules: (rule) => [
    rule("claimed-by-another", {
      from: unfinished,
      on: ["Edit", "Claim", "Unclaim", "Complete", "Block", "Defer", "Reopen", "Supersede"],
      when: ({ input }) => input.by === "peer",
      decision: "refuse",
      because: "Another agent has it.",
      next: advise("Pick another todo, or have the owner reassign this one with `loopx todo claim --claimed-by`."),
    }),
    rule("not-for-this-agent", {
      on: "Complete",
      when: ({ input }) => input.by === "bystander",
      decision: "refuse",
      because: "It is for somebody else to do.",
      next: advise("Leave it to them. `loopx quota should-run` says what this agent can do."),
    }),
    rule("owner-only", {
      on: ["Promote", "Edit", "Reopen", "Defer", "Supersede"],
      when: ({ state, input }) =>
        input.by !== "owner" &&
        (input._tag === "Edit"
          ? input.touchesAuthority
          : input._tag === "Promote" ||
            state === "blocked" ||
            (input._tag !== "Supersede" && state === "deferred") ||
            (input._tag === "Reopen" && (state === "superseded" || state === "archived")) ||
            (input._tag === "Supersede" && input.writtenByOwner && !input.replaced)),
      decision: "refuse",
      because:
        "Only the owner may promote a suggestion, change what a todo requires, end a block or a wait, or drop their todo.",
      next: askOwner,
    }),
    rule("promote", {
      from: "suggested",
      on: "Promote",
      to: "open",
      decision: "open",
      because: "It joins the list.",
      next: save,
    }),
    rule("edit", { on: "Edit", decision: "keep", because: "Its details change and its state stays.", next: save }),
    rule("agent-excluded", {
      on: "Claim",
      when: ({ input }) => input.excluded,
      decision: "refuse",
      because: "That agent is excluded from it.",
      next: advise("Give it to another agent."),
    }),
    rule("claim", {
      from: ["open", "claimed"],
      on: "Claim",
      to: "claimed",
      decision: "claimed",
      because: "It is routed to the agent.",
      next: save,
    }),
    rule("claim-for-later", {
      from: parked,
      on: ["Claim", "Unclaim"],
      decision: "keep",
      because: "Its route changes.",
      next: save,
    }),
    rule("unclaim", {
      from: "claimed",
      on: "Unclaim",
      to: "open",
      decision: "open",
      because: "Any agent may take it.",
      next: save,
    }),
    rule("start", {
      from: "claimed",
      on: "Start",
      to: "running",
      decision: "claimed",
      because: "The quota chose it.",
      next: save,
    }),
    rule("gate-open", {
      from: unfinished,
      on: "Complete",
      when: ({ input }) => input.gated,
      decision: "refuse",
      because: "It needs a decision that the owner has not made.",
      next: advise("The owner decides that first, in `loopx inbox`."),
    }),
    rule("owners-word", {
      from: unfinished,
      on: "Complete",
      when: ({ input }) => input.by === "owner",
      to: "done",
      decision: "done",
      because: "The owner says that it is done.",
      next: commitsInTurn,
    }),
    rule("goal-paused", {
      from: unfinished,
      on: "Complete",
      when: ({ input }) => input.paused === true,
      decision: "refuse",
      because: "The goal is paused.",
      next: advise("Stop working on it until the owner runs `loopx resume`."),
    }),
    rule("dependency-open", {
      from: unfinished,
      on: "Complete",
      when: ({ input }) => input.waiting === true,
      decision: "refuse",
      because: "It waits for a todo that is not finished.",
      next: advise("Finish that first. `loopx quota should-run` says what is next."),
    }),
    rule("validated", {
      from: [...pending, "resume_ready"],
      on: "Complete",
      when: ({ input }) => input.validated,
      to: "done",
      decision: "done",
      because: "Its evidence passed validation.",
      next: commitsInTurn,
    }),
    rule("out-of-attempts", {
      from: "running",
      on: "Fail",
      when: ({ input }) => input.attempts >= (input.limit ?? maxAttempts),
      to: "blocked",
      decision: "blocked",
      because: `It has used up its attempts, of which there are ${maxAttempts} unless the goal says otherwise.`,
      observe: ({ input }) => `It failed ${input.attempts === 1 ? "once" : `${input.attempts} times`}.`,
      next: effects("Park", "Save", "AskOwner"),
    }),
    rule("looping-across-turns", {
      from: "running",
      on: "Fail",
      when: ({ input }) => input.sameAsLast,
      to: "claimed",
      decision: "claimed",
      because: "It failed exactly as it did the turn before. That is a loop, and the next attempt is told so.",
      next: save,
    }),
    rule("retry", {
      from: "running",
      on: "Fail",
      to: "claimed",
      decision: "claimed",
      because: "It has attempts left.",
      next: save,
    }),
    rule("go-on", {
      from: "running",
      on: "Continue",
      to: "claimed",
      decision: "claimed",
      because: "Its edits are kept, and the next turn goes on with them.",
      next: save,
    }),
    rule("release", {
      from: "running",
      on: "Release",
      to: "open",
      decision: "open",
      because: "The turn was no attempt at it.",
      next: save,
    }),
    rule("block", {
      from: unfinished,
      on: "Block",
      to: "blocked",
      decision: "blocked",
      because: "A cause stops it.",
      next: ({ state, input }) =>
        input.by === "owner" || state === "blocked"
          ? save()
          : state === "running"
            ? effects("Park", "Save", "AskOwner")()
            : effects("Save", "AskOwner")(),
    }),
    rule("defer", {
      from: unfinished,
      on: "Defer",
      to: "deferred",
      decision: "deferred",
      because: "It waits for its condition.",
      next: save,
    }),
    rule("condition-met", {
      from: "deferred",
      on: "Resume",
      to: "resume_ready",
      decision: "deferred",
      because: "What it waited for has happened.",
    }),
    rule("take-up-again", {
      from: "resume_ready",
      on: "Follow",
      to: "successor_replan",
      decision: "deferred",
      because: "Nothing carries on from it yet, so it is its own successor.",
    }),
    rule("reopen", {
      from: [...parked, "done", "successor_open", "superseded", "archived"],
      on: "Reopen",
      to: "open",
      decision: "open",
      because: "It is back on the list.",
      next: save,
    }),
    rule("last-attempt", {
      from: unfinished,
      on: "Supersede",
      when: ({ input }) => input.by !== "owner" && input.replaced && input.lastAttempt,
      decision: "refuse",
      because: "It is on its last attempt, and rewording it is no way around that.",
      next: advise("Finish it, or report a blocker with `loopx todo block`."),
    }),
    rule("supersede", {
      from: ["suggested", ...unfinished],
      on: "Supersede",
      to: "superseded",
      decision: "superseded",
      because: "It is no longer wanted as written.",
      next: save,
    }),
    rule("successor", {
      from: ["done", "successor_open"],
      on: "Follow",
      to: "successor_open",
      decision: "done",
      because: "Another todo carries on from it.",
      next: save,
    }),
    rule("replacement", {
      from: "superseded",
      on: "Follow",
      to: "replacement_open",
      decision: "superseded",
      because: "Another todo takes its place.",
      next: save,
    }),
    rule("archive", {
      from: ["done", "successor_open", "superseded", "replacement_open"],
      on: "Archive",
      to: "archived",
      decision: "done",
      because: "It is finished.",
      next: save,
    }),
  ],
  otherwise: illegal("Run `loopx todo show` to see where it stands."),
  invariants: [
    {
      name: "Done takes validated evidence or the owner's word, and no open gate",
      holds: ({ state, interpretation: { input } }, before) =>
        state !== "done" ||
        before.state === "done" ||
        (input._tag === "Complete" && !input.gated && (input.validated || input.by === "owner")),
    },
    {
      name: "A refusal changes nothing",
      holds: (after, before) => after.interpretation.decision !== "refuse" || after.state === before.state,
    },
    {
      name: "Only the owner lifts a block",
      holds: ({ state, interpretation: { input } }, before) =>
        before.state !== "blocked" || state === "blocked" || ("by" in input && input.by === "owner"),
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
