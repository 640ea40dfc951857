/** The people and programs of a simulation: an owner, agents of doubtful quality, runners, and a harness. */
import { Gates, Goals, Monitors, Quota, Runner, Todos, Turns } from "@loopx/interpreter"
import * as Testing from "@loopx/interpreter/testing"
import { Clock, Effect } from "effect"
import type { World } from "./world.ts"

export const goalId = "sim"
const owner = { goalId }

export const fileOf = (text: string) => /\bfile\d+/.exec(text)?.[0]

const seconds = (world: World, least: number, most: number) =>
  Effect.suspend(() => Effect.sleep(world.random.between(least * 1000, most * 1000)))

const addWork = (world: World, number: number, earlier: ReadonlyArray<string>) => {
  const { chance, pick } = world.random
  const scope = chance(0.3) ? `production:action:deploy${number}` : undefined
  return Todos.add(owner, {
    text: `Write file${number} ${scope ?? ""}`,
    validationCommand: chance(0.8) ? `test -f file${number}` : undefined,
    requiredDecisionScopes: scope && [scope],
    dependsOn: earlier.length > 0 && chance(0.3) ? [pick(earlier)] : undefined,
    resumeWhen: chance(0.1) ? "resume_at:in 1m" : undefined,
  })
}

/** Gives the agents. */
export const setUp = Effect.fnUntraced(function* (world: World) {
  const { between, chance, pick } = world.random
  yield* Goals.connect({
    goalId,
    objective: "Survive",
    allowedSlots: pick([1, 2, 3, 100]),
    maxCostUsd: pick([2, 4, 25]),
    windowHours: 0.1,
    turnTimeoutMs: 40_000,
    checkTimeoutMs: 20_000,
    reviewFiles: pick([1, 20, 20]),
    validationCommand: chance(0.4) ? "true" : undefined,
    acceptanceCommand: chance(0.3) ? "true" : undefined,
  })
  const agents = ["main", "ada", "bo"].slice(0, pick([1, 2, 2, 3]))
  yield* Goals.registerAgents(owner, agents)
  const todos: Array<string> = []
  for (let number = between(2, 4); number > 0; number--) todos.push((yield* addWork(world, number, todos)).todo_id)
  if (chance(0.2)) {
    const expiresAt = (yield* Clock.currentTimeMillis) + 150_000
    yield* Monitors.add(owner, {
      text: "Watch",
      command: "cat file1",
      cadenceMs: 30_000,
      expiresAt,
      onChange: "Write file9",
    })
  }
  return agents
})

/** Comes by now and then. While the storm lasts, it meddles too. */
export const visit = Effect.fnUntraced(function* (world: World, state) {
  const { chance, pick, between } = world.random
  const work = state.all("todos").filter((todo) => todo.task_class === "advancement_task" && todo.status === "open")
  if (world.stormy && work.length > 0) {
    const { todo_id } = pick(work)
    const meddling = [
      () => Gates.open(owner, { text: "Is this one wise?", unblocksTodoId: todo_id }),
      () => Gates.open(owner, { text: "Shall we go on?", globalGate: true }),
      () => Goals.pause(owner),
      () => Todos.supersede(owner, todo_id),
      () => Todos.complete(owner, todo_id),
      () => addWork(world, between(10, 1e6), [todo_id]),
      () => Quota.spendSlot(owner),
    ]
    if (chance(0.5)) return yield* pick(meddling)()
  }
  for (const gate of state.all("todos").filter((todo) => todo.task_class === "user_gate" && todo.status === "open")) {
    if (!world.stormy || chance(0.6)) yield* Gates.approve(owner, gate.todo_id)
    else if (gate.unblocks_todo_id && chance(0.2)) yield* Gates.reject(owner, gate.todo_id)
  }
  if (state.goal.paused || state.goal.blocked_streak > 1) yield* Goals.resume(owner)
})

/** What an agent does in a turn. Its commands are processes of their own. Gives how it ended. */
const work = Effect.fnUntraced(function* (world: World, state, machine: string, { caller, todoId, edit, use }) {
  const { chance, pick } = world.random
  const command = (request) => world.spawn(`${caller.turnId} command`, machine, request)
  const mood = world.stormy && chance(0.45) ? pick(["lie", "fail", "hang", "block", "ask", "outage", "clash"]) : "work"
  const file = fileOf(state.all("todos").find((todo) => todo.todo_id === todoId)?.text ?? "")
  if (world.inject("late write", 0.2, caller.turnId)) {
    const late = [
      Todos.complete(caller, todoId),
      Todos.block(caller, todoId, "Too late."),
      Gates.open(caller, { text: "Am I still needed?" }),
      Turns.renew(caller, caller.turnId),
      Turns.settle(caller, caller.turnId),
    ]
    yield* Effect.forkDetach(Effect.andThen(seconds(world, 10, 120), command(pick(late))))
  }
  yield* seconds(world, 1, 8)
  yield* use(pick([0.25, 0.5, 1]))
  if (mood === "hang") yield* Effect.sleep("50 seconds")
  if (mood === "outage") return "unavailable"
  if (mood === "block") return yield* Effect.as(command(Todos.block(caller, todoId, "No way.")), "completed")
  if (mood === "ask") yield* command(Gates.open(caller, { text: "Which way?" }))
  if (file && mood !== "lie") yield* edit({ [file]: caller.turnId, ...(mood === "clash" && { shared: caller.turnId }) })
  if (mood === "fail") return "failed"
  yield* command(Todos.complete(caller, todoId))
  return "completed"
})

/** `loopx run`. */
export const runner = (world: World, state, machine: string, agentIds: ReadonlyArray<string>) => {
  const host = Testing.layerHost((turn) =>
    work(world, state, machine, { ...turn, use: (cost_usd) => turn.emit({ type: "usage", cost_usd }) }).pipe(
      Effect.flatMap((outcome) => turn.emit({ type: "end", outcome, detail: "" })),
    ),
  )
  return world.spawn(`run ${agentIds}`, machine, Effect.provide(Runner.run({ goalId, agentIds }), host))
}

/** One turn of a harness that calls `loopx turn begin` and `settle`, and may well settle twice, even at once. */
export const harness = Effect.fnUntraced(function* (world: World, state, machine: string, agentId: string) {
  const command = (request) => world.spawn(`harness ${agentId}`, machine, request)
  const begun = yield* command(Turns.begin({ goalId, agentId }))
  if (!begun?.turn) return yield* seconds(world, 20, 90)
  const files = yield* Testing.Files
  const { turn_id: turnId, todo_id: todoId = "" } = begun.turn
  const caller = { goalId, agentId, turnId }
  let cost_usd = 0
  const ending = yield* work(world, state, machine, {
    caller,
    todoId,
    edit: (edits) => files.edit(edits, begun.cwd),
    use: (amount) => Effect.sync(() => (cost_usd += amount)),
  })
  const settle = command(Turns.settle(caller, turnId, { ending, usage: { cost_usd } }))
  if (!world.inject("duplicate settle", 0.4, turnId)) return yield* settle
  const [first, second] = yield* Effect.all([settle, settle], { concurrency: world.random.pick([1, 2]) })
  if (first && second && first.settled_at !== second.settled_at)
    world.fail(`settle: two settlements of ${turnId} gave different turns`)
})

export const forever = (world: World, actor, least: number, most: number) =>
  Effect.forkChild(Effect.forever(Effect.andThen(seconds(world, least, most), Effect.suspend(actor))))
