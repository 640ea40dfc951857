/** What `connect` and `start` share once a goal is stored. */
import type { LoopxError } from "@loopx/core"
import { type Goals, Onboarding, Project, type Registry, type Store } from "@loopx/interpreter"
import { Effect } from "effect"
import { type Command, Flag } from "effect/cli"
import { optional, toggle } from "../shell/command.ts"

export const onboardingFlags = {
  heartbeat: optional(
    Flag.Literals("heartbeat", ["ask", "yes", "no"]),
    "Whether `loopx heartbeat install` may go ahead without --yes (default: ask)",
  ),
  noGlobalSync: toggle("no-global-sync", "Keep the goal out of your global registry"),
}

export const onboard = Effect.fnUntraced(function* (
  { goal, created }: Goals.Connected,
  flags: Command.Command.Config.Infer<typeof onboardingFlags>,
  schedulable: boolean,
): Effect.fn.Return<Onboarding.Standing, LoopxError, Store | Registry.Registry> {
  const caller = { goalId: goal.goal_id }
  const { root } = yield* Project.locate()
  if (flags.noGlobalSync) yield* Onboarding.leaveGlobal(caller, root)
  else if (created) yield* Onboarding.syncGlobal(caller, root)
  return yield* Onboarding.prefer(caller, { consent: flags.heartbeat, schedulable })
})
