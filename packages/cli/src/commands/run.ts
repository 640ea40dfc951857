import { AgentHost, Refused, Text } from "@loopx/core"
import { Runner } from "@loopx/interpreter"
import { Project, Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { lines } from "../control/words.ts"
import { hostFlags, hostLayer } from "../hosts/index.ts"
import * as Delivery from "../notify/Delivery.ts"
import { closingOf, limitsOf, totalsOf } from "../run/lines.ts"
import { progress } from "../run/progress.ts"
import { command, toggle } from "../shell/command.ts"
import { listFlag, spelledFlag } from "../shell/flags.ts"
import { callerOf, goalFlag, withWorkspace } from "../shell/project.ts"
import { seatFlags, seatOf } from "../run/flags.ts"

const nested = new Refused({
  code: "inside_a_turn",
  problem: "This process is inside a turn, and a turn cannot start a run.",
  hint: "Finish the turn's todo. loopx starts the next turn itself.",
})

export default command("run", {
  description:
    "Run an agent through the goal, one validated turn at a time. It waits at no cost while there is nothing to do, and ends when the goal closes.",
  examples: [
    "loopx run --host pi",
    "loopx run --host claude --until-idle --max-turns 10",
    "loopx run --host codex --agent-id api --agent-id web",
    "loopx run --command ./my-agent.sh --no-commit",
  ],
  flags: {
    ...hostFlags,
    untilIdle: toggle("until-idle", "Stop at the first verdict not to run"),
    maxTurns: spelledFlag("max-turns", "N", Spelling.count, "Stop after this many turns"),
    turnTimeout: spelledFlag(
      "turn-timeout",
      "DURATION",
      Spelling.duration,
      "The time for one turn (default: the goal's)",
    ),
    ...seatFlags,
    ...goalFlag,
    agentIds: listFlag("agent-id", "ID", "The agent to run. Several run side by side, each in a git worktree"),
  },
  run: (input) =>
    Effect.gen(function* () {
      const [maxTurns, turnTimeoutMs] = [yield* input.maxTurns, yield* input.turnTimeout]
      if (process.env.LOOPX_TURN_ID) return yield* nested
      const { root, stateDir } = yield* Project.locate()
      const { say, show } = yield* progress()
      let onBranch = false
      const summary = yield* withWorkspace(input, ({ goalId, agentId }) =>
        Effect.gen(function* () {
          yield* Effect.forEach(input.agentIds ?? [], (id) => callerOf({ goalId, agentId: id }))
          const host = yield* AgentHost
          const onEvent = (event: Runner.Event): Effect.Effect<void> => {
            if (event.type === "turn_settled" && event.turn.commit !== undefined) onBranch = true
            if (event.type !== "started") return show(event)
            const heading = lines(
              `${goalId}: ${Text.oneLine(event.goal.objective)}  (${host.name}, as ${event.agentIds.join(", ")})`,
              limitsOf(event.goal, turnTimeoutMs),
              !host.reportsCost &&
                `${host.name} reports no cost, so the money cap cannot bind. The token cap does: loopx configure-goal --max-tokens N`,
            )
            return Effect.andThen(say(heading), show(event))
          }
          const agentIds = agentId === undefined ? input.agentIds : [agentId]
          const env = { LOOPX_STATE_DIR: stateDir }
          yield* Delivery.inBackground({ goalId })
          return yield* Runner.run({
            ...seatOf(input),
            goalId,
            agentIds,
            untilIdle: input.untilIdle,
            maxTurns,
            turnTimeoutMs,
            env,
            onEvent,
          })
        }).pipe(
          Effect.scoped,
          Effect.catch((error) => Project.rescueStore({ root, stateDir }, error)),
          Effect.provide(hostLayer(input, root)),
          Effect.onInterrupt(() => say("\nInterrupted. Nothing is lost: run again to carry on.")),
        ),
      )
      return { ...summary, branch: onBranch ? `loopx/${summary.goal_id}` : null }
    }),
  text: (summary) =>
    lines(
      "",
      totalsOf(summary),
      summary.branch && `The commits are on the branch ${summary.branch}. \`loopx log\` has the turns.`,
      closingOf(summary),
    ),
})
