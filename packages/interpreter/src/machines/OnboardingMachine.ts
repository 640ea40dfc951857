/** From a connected goal to a loop that has really ticked. Connecting never implies automation. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next, advise, effects } from "./Next.ts"
import { askOwner, illegal, yes } from "./Rules.ts"

/** Whether the owner allows a recurring heartbeat. */
export const Consent = Schema.Literals(["ask", "yes", "no"])
export type Consent = typeof Consent.Type

/** How the last write to the global registry went. `pending`: it began and never ended. */
export const Sync = Schema.Literals(["none", "pending", "written", "failed"])

export const Facts = Schema.Struct({
  connected: yes,
  sync: Sync,
  consent: Consent,
  /** This computer has a scheduler that loopx can use. */
  schedulable: yes,
  installed: yes,
  /** The installed heartbeat has fired and checked the quota. */
  heartbeatTicked: yes,
  /** Somebody has checked the quota or run a turn without it. */
  tickedByHand: yes,
})
export type Facts = typeof Facts.Type

const states = {
  unregistered: "loopx does not know the goal.",
  project_registered: "The project has the goal. Nothing runs by itself.",
  global_sync_pending: "A write to the global registry has begun.",
  global_registered: "Other folders can find the goal.",
  global_write_blocked: "The global registry could not be written.",
  repair_needed: "The owner has to mend the registry, or do without it.",
  quota_visible: "The quota can decide for the goal.",
  heartbeat_consent_required: "A heartbeat needs the owner's yes.",
  heartbeat_preauthorized: "A heartbeat is allowed, and not installed.",
  manual_loop_only: "Turns run when somebody starts them.",
  heartbeat_enabled: "A heartbeat is installed, and has not fired yet.",
  first_tick_verified: "The loop has really ticked.",
}
/** The states of the onboarding table. */
export type State = keyof typeof states

/** `hint` is what to do if onboarding stops at `to`. */
const step = (name: string, from: State, when: (facts: Facts) => boolean, to: State, because: string, hint = "") =>
  [
    name,
    {
      from,
      on: "Advance",
      when: ({ input }: { input: Facts }) => when(input),
      to,
      decision: "advance",
      because,
      ...(hint === "" ? {} : { next: advise(hint) }),
    },
  ] as const

// oxfmt-ignore
const path = [
  step("connect", "unregistered", (f) => f.connected, "project_registered",
    "The goal is connected."),
  step("sync-requested", "project_registered", (f) => f.sync !== "none", "global_sync_pending",
    "A write to the global registry has begun and not ended.", "loopx sync-global"),
  step("project-only", "project_registered", () => true, "quota_visible",
    "The goal is known in its project alone."),
  step("sync-written", "global_sync_pending", (f) => f.sync === "written", "global_registered",
    "The global registry has the goal."),
  step("sync-failed", "global_sync_pending", (f) => f.sync === "failed", "global_write_blocked",
    "The write to the global registry failed."),
  step("needs-repair", "global_write_blocked", () => true, "repair_needed",
    "The global registry could not be written, so other folders do not see this goal.", "loopx sync-global"),
  step("globally-visible", "global_registered", () => true, "quota_visible",
    "The goal can be found from any folder."),
  step("manual-only", "quota_visible", (f) => !f.installed && (f.consent === "no" || !f.schedulable), "manual_loop_only",
    "A heartbeat is not wanted, or this computer has no scheduler for one.", "loopx run"),
  step("preauthorized", "quota_visible", (f) => f.consent === "yes", "heartbeat_preauthorized",
    "A heartbeat is allowed, and none is installed.", "loopx heartbeat install"),
  step("ask-consent", "quota_visible", () => true, "heartbeat_consent_required",
    "No heartbeat is installed, and none will be without a yes.", "loopx heartbeat install"),
  step("confirmed", "heartbeat_consent_required", (f) => f.installed, "heartbeat_enabled",
    "The owner confirmed a heartbeat. It is installed, and has not fired yet."),
  step("run-by-hand", "heartbeat_consent_required", (f) => f.tickedByHand, "manual_loop_only",
    "The owner runs the loop without a heartbeat."),
  step("installed", "heartbeat_preauthorized", (f) => f.installed, "heartbeat_enabled",
    "The heartbeat is installed, and has not fired yet."),
  step("heartbeat-tick", "heartbeat_enabled", (f) => f.heartbeatTicked, "first_tick_verified",
    "The heartbeat has fired and checked the quota."),
  step("manual-tick", "manual_loop_only", (f) => f.tickedByHand, "first_tick_verified",
    "The loop has ticked without a heartbeat."),
]

const visible = [
  "heartbeat_consent_required",
  "heartbeat_preauthorized",
  "manual_loop_only",
  "heartbeat_enabled",
  "first_tick_verified",
] as const

/** The onboarding table. `loopx machines show onboarding` prints its rules. */
export const machine = Machine.make({
  name: "onboarding",
  summary: "Takes a goal from connected to a verified first tick, and installs no automation without consent.",
  states,
  initial: Machine.at("unregistered"),
  input: Schema.TaggedUnion({
    Advance: Facts.fields,
    /** The owner asks for another write to the registry. */
    Repair: { writable: yes },
    Install: { byOwner: yes, consent: Consent, confirmed: yes },
    Map: { optIn: Schema.Literals(["unasked", "asked", "approved", "rejected"]), byOwner: yes },
  }),
  decision: Schema.Literals(["advance", "stay", "retry", "install", "record_map", "ask", "preview", "refuse"]),
  effect: Next,
  rules: (rule) => [
    ...path.map(([name, definition]) => rule(name, definition)),
    rule("settled", { on: "Advance", decision: "stay", because: "Nothing more has happened." }),
    rule("repair-validated", {
      from: "repair_needed",
      on: "Repair",
      when: ({ input }) => input.writable,
      to: "project_registered",
      decision: "retry",
      because: "The registry can be written again.",
    }),
    rule("still-blocked", {
      from: "repair_needed",
      on: "Repair",
      decision: "stay",
      because: "The registry still cannot be written.",
    }),
    rule("owner-only", {
      on: "Install",
      when: ({ input }) => !input.byOwner,
      decision: "refuse",
      because: "Only the owner installs a heartbeat.",
      next: askOwner,
    }),
    rule("repair-first", {
      from: ["global_sync_pending", "repair_needed"],
      on: "Install",
      decision: "refuse",
      because: "The last write to the global registry did not succeed.",
      next: advise("Run `loopx sync-global`, or `loopx sync-global --remove` to do without the registry."),
    }),
    rule("consent-required", {
      from: visible,
      on: "Install",
      when: ({ input }) => input.consent !== "yes" && !input.confirmed,
      decision: "refuse",
      because: "A heartbeat runs the agent and spends money while nobody watches, so it needs your consent.",
      next: advise("Add --yes to give it, or --dry-run to see what would be installed."),
    }),
    rule("install", { from: visible, on: "Install", decision: "install", because: "The owner consents." }),
    rule("map-approved", {
      on: "Map",
      when: ({ input }) => input.optIn === "approved",
      decision: "record_map",
      because: "The owner has opted in, so the map is recorded.",
      next: effects("Save"),
    }),
    rule("map-ask", {
      on: "Map",
      when: ({ input }) => input.optIn === "unasked" || (input.optIn === "rejected" && input.byOwner),
      decision: "ask",
      because: "The map is only a preview until the owner opts in.",
      next: effects("AskOwner"),
    }),
    rule("map-preview", {
      on: "Map",
      decision: "preview",
      because: "The owner has not opted in, so the map is only a preview.",
    }),
  ],
  otherwise: illegal("Run `loopx heartbeat status` to see where onboarding stands."),
  invariants: [
    {
      name: "No heartbeat is installed without the owner's consent",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "install" ||
        (input._tag === "Install" && input.byOwner && (input.consent === "yes" || input.confirmed)),
    },
    {
      name: "A failed write to the registry ends only in a repair",
      holds: ({ state, interpretation: { input } }, before) =>
        before.state !== "repair_needed" || state === before.state || (input._tag === "Repair" && input.writable),
    },
    {
      name: "Only a real tick verifies the loop",
      holds: ({ state, interpretation: { input } }, before) =>
        state !== "first_tick_verified" ||
        before.state === state ||
        (input._tag === "Advance" &&
          (before.state === "heartbeat_enabled" ? input.heartbeatTicked : input.tickedByHand)),
    },
    {
      name: "A map is recorded only after the owner has opted in",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "record_map" || (input._tag === "Map" && input.optIn === "approved"),
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
