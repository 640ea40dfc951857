/** Whether a turn is worth running, and whether it is paid for. The order of the rules is their precedence. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next, type Topic, advise, effects } from "./Next.ts"
import { askOwner, illegal, yes } from "./Rules.ts"

export const mostPutOff = 10

export const Facts = Schema.Struct({
  paused: yes,
  closed: yes,
  health: Schema.Literals(["sound", "check_red", "gate_unscoped"]),
  /** The first cap that is used up. */
  exhausted: Schema.Literals(["none", "slots", "money", "tokens", "time"]),
  /** Every host that could take the turn has stated a limit that has not ended. */
  hostLimited: Schema.optional(yes),
  /** A gate over the whole goal or agent. */
  wholeGate: Schema.Literals(["none", "asking", "deferred"]),
  /** The agent has a live turn. */
  busy: yes,
  workspaceFree: yes,
  /** `taken`: another agent is planning already. */
  replan: Schema.Literals(["none", "required", "successor", "taken"]),
  focus: Schema.Literals(["none", "blocked_streak", "put_off_streak", "outcome_floor", "outcome_floor_recoverable"]),
  /** The kind of the best work that nothing holds. */
  work: Schema.Literals(["none", "todo", "resumed", "check_repair", "bridge", "observation"]),
  /** An open gate, which by then is known not to hold the work. */
  gateOpen: yes,
  /** Work waits on a question that nobody has put yet. */
  unasked: Schema.Literals(["none", "scope", "capability"]),
  /** What loopx can do next without a model. */
  chore: Schema.Literals(["none", "poll", "acceptance"]),
  peers: Schema.Literals(["none", "working", "stale"]),
  deferred: yes,
  monitors: yes,
})
export type Facts = typeof Facts.Type

/** The actions that call for a turn. */
const runs = [
  "normal_run",
  "scoped_user_gate_fallback",
  "self_repair",
  "capability_bridge_repair",
  "outcome_floor_recovery",
  "autonomous_replan_required",
  "successor_replan_required",
  "external_evidence_observe",
] as const

/** What the quota table can answer to a proposed turn. */
export const Action = Schema.Literals([
  ...runs,
  "quota_skip",
  "terminal_no_followup",
  "health_repair_wait",
  "todo_decision_scope_projection_repair",
  "agent_workspace_repair",
  "throttled_skip",
  "operator_gate_notify",
  "turn_in_progress",
  "focus_wait_skip",
  "monitor_poll",
  "acceptance_check",
  "external_wait",
  "monitor_quiet_skip",
  "agent_scope_wait",
  "reassignment_required",
  "blocked_wait",
])
export type Action = typeof Action.Type

const running: ReadonlySet<string> = new Set(runs)
/** Whether a decision of the quota table means that a turn should run. */
export const callsForTurn = (decision: string): boolean => running.has(decision)

const states = {
  quota_check: "An agent proposes a turn.",
  blocked_health: "Something is broken that other work depends on.",
  operator_gate: "The owner has to answer first.",
  focus_wait: "Turns have stopped producing outcomes.",
  eligible: "Nothing stands in the way.",
  waiting: "Something outside comes first.",
  throttled: "A cap is used up.",
  paused: "The owner stopped the goal.",
  terminal_no_followup: "The goal is closed.",
  writeback_spend: "The turn's work was validated and costs a slot.",
  no_spend: "No slot is spent.",
}
/** The states of the quota table. */
export type State = keyof typeof states

/** Advice names the one command that gets the goal moving again. */
const decide = (
  name: string,
  when: (facts: Facts) => boolean,
  to: State,
  decision: Action,
  because: string,
  next: string | (() => ReadonlyArray<Next>) = () => [],
  about?: Topic,
) =>
  [
    name,
    {
      from: "quota_check",
      on: "Decide",
      when: ({ input }: { input: Facts }) => when(input),
      to,
      decision,
      because,
      next: typeof next === "string" ? advise(next, about) : next,
    },
  ] as const

const mayStart = (f: Facts): boolean =>
  f.exhausted === "none" && !f.hostLimited && f.wholeGate === "none" && !f.busy && f.workspaceFree

// oxfmt-ignore
const precedence = [
  decide("paused", (f) => f.paused, "paused", "quota_skip",
    "The goal is paused.", "loopx resume"),
  decide("closed", (f) => f.closed, "terminal_no_followup", "terminal_no_followup",
    "The goal is closed.", "loopx todo add TEXT"),
  decide("gate-unscoped", (f) => f.health === "gate_unscoped", "blocked_health", "todo_decision_scope_projection_repair",
    "A gate does not say whom or what it holds.", "loopx inbox", "unscoped_gate"),
  decide("repair-check", (f) => f.work === "check_repair" && mayStart(f), "blocked_health", "self_repair",
    "The goal's check fails, and the owner wants that fixed first."),
  decide("check-red", (f) => f.health === "check_red" && f.work !== "check_repair" && !f.busy, "blocked_health",
    "health_repair_wait", "The goal's check fails before any attempt, so it cannot judge one.", "loopx inbox", "red_check"),
  decide("slots-spent", (f) => f.exhausted === "slots", "throttled", "throttled_skip",
    "The window's slots are spent or reserved.", "loopx configure-goal --allowed-slots N", "slots"),
  decide("money-spent", (f) => f.exhausted === "money", "throttled", "throttled_skip",
    "The money cap is reached.", "loopx configure-goal --max-cost-usd X", "money"),
  decide("tokens-spent", (f) => f.exhausted === "tokens", "throttled", "throttled_skip",
    "The token cap is reached.", "loopx configure-goal --max-tokens N", "tokens"),
  decide("time-spent", (f) => f.exhausted === "time", "throttled", "throttled_skip",
    "The time cap is reached.", "loopx configure-goal --max-time DURATION", "time"),
  decide("whole-gate", (f) => f.wholeGate === "asking", "operator_gate", "operator_gate_notify",
    "A question holds all of this agent's work.", "loopx inbox", "whole_gate"),
  decide("whole-gate-deferred", (f) => f.wholeGate === "deferred", "waiting", "external_wait",
    "A deferred question holds all of this agent's work.", "loopx gate approve --todo-id ID", "whole_gate"),
  decide("busy", (f) => f.busy, "waiting", "turn_in_progress",
    "This agent has a live turn."),
  decide("workspace-taken", (f) => !f.workspaceFree, "blocked_health", "agent_workspace_repair",
    "Another agent's turn is editing this checkout. Without --no-commit each agent gets a worktree."),
  decide("host-limited", (f) => f.hostLimited === true && (f.work !== "none" || f.replan === "required" || f.replan === "successor"),
    "waiting", "external_wait", "The host has reached a limit, and has said when it ends.", "loopx run", "host_limit"),
  decide("successor-replan", (f) => f.replan === "successor", "eligible", "successor_replan_required",
    "A finished handoff needs a successor.", effects("Plan")),
  decide("replan", (f) => f.replan === "required", "eligible", "autonomous_replan_required",
    "The goal needs a plan.", effects("Plan")),
  decide("blocked-streak", (f) => f.focus === "blocked_streak", "focus_wait", "focus_wait_skip",
    "Two todos in a row were blocked, so more turns would likely be wasted.", "loopx inbox", "blocked_streak"),
  decide("put-off-streak", (f) => f.focus === "put_off_streak" && f.chore !== "acceptance", "focus_wait", "focus_wait_skip",
    `${mostPutOff} turns deferred or dropped their todo, with nothing delivered in between.`,
    () => [...advise("loopx resume")(), ...effects("AskOwner")()]),
  decide("floor-recovery", (f) => f.focus === "outcome_floor_recoverable" && f.work !== "none", "focus_wait",
    "outcome_floor_recovery", "Recent turns only touched the surface, so this one has to advance the named outcome."),
  decide("outcome-floor", (f) => f.focus !== "none" && f.chore !== "acceptance", "focus_wait", "focus_wait_skip",
    "Recent turns only touched the surface.", "loopx resume"),
  decide("bridge", (f) => f.work === "bridge", "eligible", "capability_bridge_repair",
    "A todo needs a capability that the agent may set up."),
  decide("resume", (f) => f.work === "resumed", "eligible", "successor_replan_required",
    "A deferred todo's condition is met."),
  decide("observe", (f) => f.work === "observation", "waiting", "external_evidence_observe",
    "A monitor without a command is due."),
  decide("fallback", (f) => f.work !== "none" && f.gateOpen, "eligible", "scoped_user_gate_fallback",
    "A question is open, and this todo is independent of it."),
  decide("run", (f) => f.work !== "none", "eligible", "normal_run",
    "A todo is ready."),
  decide("scoped-gate", (f) => f.gateOpen, "operator_gate", "operator_gate_notify",
    "What is left waits for the owner's answer.", "loopx inbox", "scoped_gate"),
  decide("scope-unasked", (f) => f.unasked === "scope", "operator_gate", "todo_decision_scope_projection_repair",
    "What is left needs a permission that nobody has asked for.", "loopx gate open QUESTION --decision-scope SCOPE", "unasked"),
  decide("capability-missing", (f) => f.unasked === "capability", "operator_gate", "operator_gate_notify",
    "What is left needs a capability that only the owner can provide.", "loopx configure-goal --capability NAME", "unasked"),
  decide("acceptance", (f) => f.chore === "acceptance", "waiting", "acceptance_check",
    "Nothing is left to do, and the acceptance command has not run.", "loopx close"),
  decide("poll", (f) => f.chore === "poll", "waiting", "monitor_poll",
    "A monitor is due, and loopx can poll it for free.", "loopx monitor poll"),
  decide("stale-claim", (f) => f.peers === "stale", "eligible", "reassignment_required",
    "What is left has sat with another agent for a long time.", "loopx todo claim --todo-id ID --claimed-by AGENT", "stale_claim"),
  decide("peers", (f) => f.peers === "working" || f.replan === "taken", "eligible", "agent_scope_wait",
    "The work that is left is with other agents."),
  decide("deferred", (f) => f.deferred, "waiting", "external_wait",
    "What is left waits for a condition.", "loopx todo reopen --todo-id ID", "deferred"),
  decide("monitors", (f) => f.monitors, "eligible", "monitor_quiet_skip",
    "Only monitors are left, and none is due."),
  decide("nothing-runnable", () => true, "waiting", "blocked_wait",
    "What is left is blocked.", "loopx todo reopen --todo-id ID", "blocked"),
]

/** The quota table. `loopx machines show quota` prints its rules. */
export const machine = Machine.make({
  name: "quota",
  summary: "Decides whether the next turn should run, and spends a slot only for validated work.",
  states,
  initial: Machine.at("quota_check"),
  input: Schema.TaggedUnion({
    Decide: Facts.fields,
    /** `reserved`: a turn holds the slot already. */
    Spend: { validated: yes, alreadySpent: yes, reserved: yes, slotsLeft: yes },
    Void: { byOwner: yes },
  }),
  decision: Schema.Literals([...Action.literals, "spend", "no_spend", "void", "refuse"]),
  effect: Next,
  rules: (rule) => [
    ...precedence.map(([name, definition]) => rule(name, definition)),
    rule("spent-before", {
      on: "Spend",
      when: ({ input }) => input.alreadySpent,
      to: "no_spend",
      decision: "no_spend",
      because: "This work has been paid for.",
    }),
    rule("nothing-delivered", {
      on: "Spend",
      when: ({ input }) => !input.validated && input.reserved,
      to: "no_spend",
      decision: "no_spend",
      because: "Nothing was validated, so the reserved slot is given back.",
    }),
    rule("no-validated-writeback", {
      on: "Spend",
      when: ({ input }) => !input.validated,
      decision: "refuse",
      because: "A slot is spent only for validated work, and there is none.",
      next: advise("Complete a todo first, with `loopx todo complete`."),
    }),
    rule("budget-spent", {
      on: "Spend",
      when: ({ input }) => !input.reserved && !input.slotsLeft,
      decision: "refuse",
      because: "The window's slots are spent or reserved.",
      next: advise("Wait for the window to move, or raise `loopx configure-goal --allowed-slots`."),
    }),
    rule("spend", {
      on: "Spend",
      to: "writeback_spend",
      decision: "spend",
      because: "The work was validated.",
      next: effects("Spend"),
    }),
    rule("owner-only", {
      on: "Void",
      when: ({ input }) => !input.byOwner,
      decision: "refuse",
      because: "Only the owner changes the budget.",
      next: askOwner,
    }),
    rule("void", {
      from: "writeback_spend",
      on: "Void",
      to: "no_spend",
      decision: "void",
      because: "It is given back.",
      next: effects("Spend"),
    }),
  ],
  otherwise: illegal("Run `loopx log` to see which turns spent a slot."),
  invariants: [
    {
      name: "No turn runs while paused, closed, past a cap or a host's limit, under a whole gate or beside the agent's own",
      holds: ({ interpretation: { decision, input } }) =>
        !callsForTurn(decision) || (input._tag === "Decide" && !input.paused && !input.closed && mayStart(input)),
    },
    {
      name: "A required replan comes before ordinary work and every quiet state",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Decide" ||
        input.replan !== "required" ||
        !["monitor_quiet_skip", "agent_scope_wait", "blocked_wait", "normal_run"].includes(decision),
    },
    {
      name: "A slot is spent once, and only for validated work",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "spend" || (input._tag === "Spend" && input.validated && !input.alreadySpent),
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
