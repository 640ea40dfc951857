/** Works through a goal in the conversation, with the run loop that `loopx run` uses. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { AgentHost, InvalidInput, Text } from "@loopx/core"
import { type AgentTools, Goals, Projections, Runner, Store, type Turn, Workspace } from "@loopx/interpreter"
import { spending, waitOf } from "@loopx/interpreter/internal"
import { Clock, Deferred, Effect } from "effect"
import { resolve } from "node:path"
import { conversationHost, untilAtRest } from "./conversation.ts"

export interface Shift {
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionContext
  readonly agent: AgentTools.AgentCaller
  readonly commit: boolean
  readonly say: (text: string, level?: "info" | "warning") => void
}

/** pi cannot change its folder, so the turns have to take place where it is. */
const refuseAnotherFolder = Effect.fnUntraced(function* ({ ctx, agent, commit }: Shift) {
  const { root } = yield* Workspace
  if (resolve(root) !== resolve(ctx.cwd)) {
    const problem = `The goal's turns take place in ${root}, and pi runs in ${ctx.cwd}.`
    return yield* new InvalidInput({ code: "wrong_folder", problem, hint: "Start pi in the project's folder." })
  }
  const { goal, agents } = yield* Goals.get(agent)
  if (commit && (agents.length > 1 || goal.workspace === "worktree")) {
    return yield* new InvalidInput({
      code: "wrong_folder",
      problem: "This goal's agents work in worktrees of their own, and pi cannot move to one.",
      hint: "Use `loopx run --host pi`, or work in place with /loopx start --no-commit.",
    })
  }
})

const narrate = ({ pi, ctx, say }: Shift, event: Runner.Event): void => {
  if (event.type === "backing_off")
    say(`The model is unavailable. Trying again in ${event.millis / 1000} s.`, "warning")
  if (event.type !== "turn_settled") return
  const { turn_id, todo_id, outcome, grade, summary = "" } = event.turn
  const content = `${todo_id ?? turn_id} ${outcome}${grade ? ` (${grade})` : ""}. ${Text.oneLine(summary, 300)}`
  // One notice replaces the last. A message stays in the conversation, for the user and for the model.
  if (ctx.hasUI) pi.sendMessage({ customType: "loopx", content, display: true }, { triggerTurn: false })
  else say(content)
}

const headingOf = ({ todo_id, title }: Turn, attempt: number): string =>
  `loopx: ${todo_id === undefined ? "planning" : `${todo_id}${attempt > 1 ? `, attempt ${attempt}` : ""}: ${title}`}`

/** Ends when there may be something to do again: at a change to the goal, or when its verdict runs out. */
const nextChance = Effect.fnUntraced(function* ({ agent }: Shift, { verdict }: Runner.Summary) {
  const { seq, agents } = yield* Projections.goalStatus(agent)
  const action = agents.find(({ agent_id }) => agent_id === agent.agentId)?.effective_action
  if (action !== verdict.effective_action) return yield* Effect.sleep("1 second")

  yield* Effect.raceFirst(
    Store.use((store) => store.changed(agent.goalId, seq)),
    Effect.sleep(waitOf(verdict.scheduler_hint, yield* Clock.currentTimeMillis)),
  )
})

/** The waiting is done here and not in the runner, so that no turn begins while the user is talking to pi. */
export const work = Effect.fnUntraced(function* (shift: Shift) {
  const { pi, ctx, agent, commit, say } = shift
  yield* refuseAnotherFolder(shift)
  const { goal } = yield* Goals.get(agent)
  const escaped = yield* Deferred.make<void>()
  let heading = ""
  const host = conversationHost(pi, ctx, {
    heading: () => heading,
    onEscape: () => Deferred.doneUnsafe(escaped, Effect.void),
  })
  const onEvent = (event: Runner.Event): Effect.Effect<void> =>
    Effect.sync(() => {
      if (event.type === "turn_started") heading = headingOf(event.turn, event.attempt)
      narrate(shift, event)
    })
  const { quota } = yield* Projections.goalStatus(agent)
  say(`Working on ${agent.goalId}. Spent so far: ${spending(quota)}. Escape or /loopx stop ends it.`)

  const turns = Effect.gen(function* () {
    let told = ""
    while (true) {
      yield* untilAtRest(ctx)
      const summary = yield* Runner.run({
        goalId: agent.goalId,
        agentIds: [agent.agentId],
        commit,
        untilIdle: true,
        onEvent,
      })
      const { reason, interaction_contract } = summary.verdict
      const { question } = interaction_contract.user_channel
      const news = question ? `${question.todo_id} asks: ${question.text} (/loopx answer)` : reason
      // Without a user, nobody would answer or stop it.
      if (summary.stopped === "goal_closed" || !ctx.hasUI) return say(news)
      if (summary.turns > 0 || news !== told) say(`Waiting. ${news}`)
      told = news
      yield* nextChance(shift, summary)
    }
  })
  const stopped = yield* Effect.raceFirst(
    Effect.as(Effect.provideService(turns, AgentHost, host), false),
    Effect.as(Effect.raceFirst(Deferred.await(escaped), Runner.untilStopped(goal)), true),
  )
  if (stopped) say("Stopped. /loopx start carries on.")
})
