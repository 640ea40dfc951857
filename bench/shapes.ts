/** Goals of awkward shapes, at 100 todos and at 10,000: what should not grow with the goal, and what may. */
import assert from "node:assert/strict"
import { Gates, Goals, Quota, Store, type Todo, Todos } from "@loopx/interpreter"
import { Effect } from "effect"
import { connect, idOf, importPlan, open, owner } from "./goal.ts"
import { compare, elapsed, interleave, median, race, scratch } from "./measure.ts"

const sizes = [100, 10_000]
const agent = { ...owner, agentId: "main" }

const until = (at: string): Partial<Todo> => ({
  status: "deferred",
  resume_when: `resume_at:${at}`,
  resume_ready_at: at,
})

/** What every todo but the last has. The store's lanes and queues keep these out of a decision's way. */
const indexed: Record<string, Partial<Todo>> = {
  "waiting for one todo": { depends_on: ["todo_001"], waits_for: ["todo_001"] },
  deferred: until("2100-01-01T00:00:00.000Z"),
  "claimed by another agent": { claimed_by: "other" },
  blocked: { status: "blocked" },
  "held by a gate's scope": { required_decision_scopes: ["production:action:deploy"] },
}

/** A decision has to read these. */
const read: Record<string, Partial<Todo>> = {
  "deferred, and now due": until("2000-01-01T00:00:00.000Z"),
}

const goalWith = async (size: number, fields: Partial<Todo>) => {
  const goal = open(scratch())
  const fill = Effect.gen(function* () {
    yield* connect
    yield* Goals.registerAgents(owner, ["other"])
    yield* (yield* Store).write(owner, (tx) => {
      const todos = Array.from({ length: size }, (_, at): Todo => {
        const position = at + 1
        const times = { created_at: tx.at, updated_at: tx.at }
        const plain = { todo_id: idOf("todo", position), text: `Step ${position}`, position, ...times }
        return { ...plain, task_class: "advancement_task", status: "open", ...(position < size && fields) }
      })
      return tx.record({ kind: "todo_add", summary: "Many todos.", todos })
    })
    yield* Gates.open(owner, {
      text: "May it go live?",
      decisionScope: "production:action:deploy",
      blocksAgent: "main",
    })
  })
  await goal.runPromise(fill)
  return goal
}

const goalWithGates = async (size: number) => {
  const goal = await goalWith(size, {})
  for (let number = 1; number < size; number++) {
    const gate = { text: `May step ${number} go on?`, unblocksTodoId: idOf("todo", number), blocksAgent: "main" }
    await goal.runPromise(Gates.open(owner, gate))
  }
  return goal
}

const decisionTimes = async (made: Array<ReturnType<typeof goalWith>>, rounds: number): Promise<Array<number>> => {
  const goals = await Promise.all(made)
  const asks = goals.map((goal) => async () => assert.ok((await goal.runPromise(Quota.shouldRun(agent))).should_run))
  const times = await race(asks, { rounds })
  for (const goal of goals) await goal.dispose()
  return times
}

export const shapes = async (): Promise<void> => {
  console.log("The decision with 10,000 todos ahead of a free one, against 100")
  for (const [name, fields] of Object.entries(indexed)) {
    const [small, large] = await decisionTimes(
      sizes.map((size) => goalWith(size, fields)),
      201,
    )
    compare(name, large, small, 2)
  }
  for (const [name, fields] of Object.entries(read)) {
    const [small, large] = await decisionTimes(
      sizes.map((size) => goalWith(size, fields)),
      11,
    )
    compare(name, large, small, undefined)
  }
  const [few, many] = await decisionTimes(sizes.map(goalWithGates), 201)
  compare("held by a gate each", many, few, 2)

  console.log("A plan of 10,000 items that wait for each other, against one of 1,000")
  const chains: Array<{ goal: ReturnType<typeof open>; done: number }> = []
  const perItem = (size: number) => async (): Promise<number> => {
    const goal = open(scratch())
    chains.push({ goal, done: 0 })
    await goal.runPromise(connect)
    await goal.runPromise(Goals.configure(owner, { validationCommand: "" }))
    return (await elapsed(() => goal.runPromise(importPlan(1, size)))) / size
  }
  const [short, long] = (await interleave([perItem(1000), perItem(10_000)], { rounds: 5, warmUp: 1 })).map(median)
  compare("importing it, for each item", long, short, 2)
  const [small, large] = await race(
    chains.slice(-2).map((chain) => () => chain.goal.runPromise(Todos.complete(owner, idOf("todo", ++chain.done), {}))),
    { rounds: 101, warmUp: 20 },
  )
  compare("completing an item", large, small, 2)
  for (const { goal } of chains) await goal.dispose()
}
