/** M7: whether the guard watches at all. */
import { Machine } from "@loopx/core"
import type { EnablementDecision, EnablementInput } from "./schemas.ts"

/** The memory says whether a suspension was asked for, so that it outlasts a switch going off and on again. */
export type EnablementTypes = Machine.TypesFrom<
  "ON" | "OFF_SETTINGS" | "OFF_ENV" | "SUSPENDED",
  boolean,
  typeof EnablementInput.Type,
  typeof EnablementDecision.Type,
  never
>

const stillSuspended = ({ memory, input }: Machine.Situation<EnablementTypes, { readonly fresh: boolean }>): boolean =>
  memory && !input.fresh

export const enablement = Machine.runnable<EnablementTypes>({
  name: "guard-enablement",
  summary: "Switches the guard off by environment, by settings, or for the rest of a prompt.",
  states: {
    ON: "The guard watches.",
    OFF_SETTINGS: "The host's settings switched it off.",
    OFF_ENV: "An environment variable switched it off.",
    SUSPENDED: "The user paused it until the next prompt.",
  },
  initial: { state: "ON", memory: false },
  rules: (rule) => [
    rule("off-by-environment", {
      on: "Event",
      when: ({ input }) => input.offByEnv,
      to: "OFF_ENV",
      decision: "bypass",
      because: "The variable is checked at every event.",
      update: stillSuspended,
    }),
    rule("off-by-settings", {
      on: "Event",
      when: ({ state, input }) => input.offBySettings || (state === "OFF_SETTINGS" && !input.fresh),
      to: "OFF_SETTINGS",
      decision: "bypass",
      because: "The setting is false. A change back takes effect with the next prompt.",
      update: stillSuspended,
    }),
    rule("suspended", {
      on: "Event",
      when: stillSuspended,
      to: "SUSPENDED",
      decision: "bypass",
      because: "The suspension lasts until the next prompt.",
    }),
    rule("on", { on: "Event", to: "ON", decision: "watch", because: "No switch is off.", update: () => false }),
    rule("suspend", {
      from: "ON",
      on: "Suspend",
      to: "SUSPENDED",
      decision: "bypass",
      because: "The user asked for a pause.",
      update: () => true,
    }),
    rule("resume", {
      from: ["ON", "SUSPENDED"],
      on: "Resume",
      to: "ON",
      decision: "watch",
      because: "The user ended the pause.",
      update: () => false,
    }),
    rule("while-off", {
      on: ["Suspend", "Resume"],
      decision: "bypass",
      because: "The guard is not watching. The request is kept for when it would.",
      update: ({ input }) => input._tag === "Suspend",
    }),
  ],
  otherwise: { decision: "bypass", because: "Every input has a rule above." },
  invariants: [
    {
      name: "The guard watches only when it is ON",
      holds: ({ state, interpretation }) => (interpretation.decision === "watch") === (state === "ON"),
    },
  ],
})
