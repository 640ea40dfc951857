import { Text } from "@loopx/core"
import { Project, Quota } from "@loopx/interpreter"
import { Effect } from "effect"
import { command } from "../shell/command.ts"
import { callerFlags, withGoal } from "../shell/project.ts"

/** It holds no state, so the saved prompt never goes stale. */
const promptOf = (root: string, { goal_id, agent_id }: Quota.Verdict): string => {
  const who = `--goal-id ${goal_id} --agent-id ${agent_id}`
  return `You are agent ${agent_id} of the loopx goal ${goal_id}. loopx decides whether there is work, and checks it.
Give every loopx command the flags ${who}

1. Run: cd ${Text.shellQuote(root)} && loopx heartbeat tick ${who}
2. Run: loopx turn begin ${who} --format json
3. If its "turn" is null, do no work. If verdict.interaction_contract.user_channel.action_required is true, pass its
   question on to the user, and never answer it yourself. Go to step 6.
4. Otherwise do what its "prompt" says, in the folder "cwd", with the variables of "env" set. Do that one thing only.
5. Whatever came of it, run: loopx turn settle TURN_ID ${who}
   Add --input-tokens, --output-tokens and --cost-usd if you know them.
6. Run: loopx quota should-run ${who} --format json
   If you can change this automation's schedule, set it to scheduler_hint.rrule, or pause it if that is null. Then run:
   loopx quota scheduler-ack --reset-token TOKEN ${who}
   TOKEN is scheduler_hint.reset_token.`
}

export default command("heartbeat-prompt", {
  description: "Print the prompt for an agent host that has a scheduler of its own.",
  examples: ["loopx heartbeat-prompt --agent-id main"],
  flags: callerFlags,
  run: (input) =>
    Effect.gen(function* () {
      const verdict = yield* withGoal(input, (caller) => Quota.shouldRun(caller))
      const { goal_id, agent_id, scheduler_hint } = verdict
      return {
        goal_id,
        agent_id,
        rrule: scheduler_hint.rrule,
        prompt: promptOf((yield* Project.locate()).root, verdict),
      }
    }),
  text: ({ prompt }) => prompt,
})
