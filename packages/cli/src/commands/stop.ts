import { type Caller, DryRun, Onboarding, Project, Runner, Turns } from "@loopx/interpreter"
import { Effect, Schedule } from "effect"
import { lines } from "../control/words.ts"
import * as Detached from "../run/detached.ts"
import { dryRunFlag, goalFlag, withGoal } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const stop = Effect.fnUntraced(function* (caller: Caller) {
  const { goal_id, turns } = yield* Runner.stop(caller)
  const background = Detached.find((yield* Project.locate()).stateDir, goal_id)
  const pid = (yield* background)?.pid ?? null
  // A run that was only just started in the background may have read the goal after the request.
  const askAgain = Effect.repeat(Effect.delay(Runner.stop(caller), "2 seconds"), Schedule.forever)
  const backgroundEnded = Effect.repeat(background, { while: Boolean, schedule: Schedule.spaced("100 millis") })
  const ending = Effect.andThen(Turns.untilSettled(caller, turns), Effect.raceFirst(backgroundEnded, askAgain))
  if (!(yield* DryRun)) yield* Effect.timeoutOption(ending, "20 seconds")
  const after = yield* Effect.forEach(turns, (id) => Turns.get(caller, id))
  return {
    goal_id,
    turns: after.map(({ turn_id, outcome = null }) => ({ turn_id, outcome })),
    pid,
    heartbeat: (yield* Onboarding.standing(caller)).heartbeat !== null,
  }
})

export default write("stop", {
  description:
    "End the running turns, as no attempt, and the run. It works from any terminal, and from any machine that shares the store.",
  examples: ["loopx stop"],
  flags: { ...goalFlag, ...dryRunFlag },
  run: (input) => withGoal(input, stop),
  text: ({ goal_id, turns, pid, heartbeat }, { dryRun }) =>
    lines(
      turns.length > 0 || pid !== null
        ? `Stopped ${goal_id}.`
        : `No turn of ${goal_id} was running. A run that was waiting ends now.`,
      ...turns.map(({ turn_id, outcome }) => {
        if (outcome === "released" || dryRun) return `  ${turn_id} was ended as no attempt. Its edits are kept.`
        return outcome === null
          ? `  ${turn_id} has not ended yet: its run may be suspended. It ends when that run goes on.`
          : `  ${turn_id} ended as ${outcome}.`
      }),
      heartbeat ? "Its heartbeat will start it again. To prevent that: loopx pause" : "To carry on: loopx run",
    ),
})
