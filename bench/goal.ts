/** A goal of any size, as weeks of work would leave it, written through the real store. */
import { existsSync, mkdirSync } from "node:fs"
import { Gates, Goals, Project, Store, type Todo, Todos, Turns } from "@loopx/interpreter"
import * as Testing from "@loopx/interpreter/testing"
import { ConfigProvider, Effect, Layer, ManagedRuntime } from "effect"

export const owner = { goalId: "bench" }

export const idOf = (kind: string, number: number): string => `${kind}_${String(number).padStart(3, "0")}`

/** A todo's own check fails before its turn and passes after it. The goal's always passes. */
const layerChecks = Layer.suspend(() => {
  let failed: string | undefined
  return Testing.layerChecker((command) => {
    const passed = command === "npm test" || command === failed
    if (!passed) failed = command
    return { passed, output: passed ? "ok\n".repeat(40) : "1 test failed\n" }
  })
})

/** The project's store in `cwd`, with pretend files and checks. */
export const open = (cwd: string) =>
  ManagedRuntime.make(
    Layer.merge(
      Project.layerStore({ cwd, create: true }),
      Layer.provideMerge(layerChecks, Testing.layerWorkspace()),
    ).pipe(
      // A LOOPX_DATABASE_URL in the environment must not lead a benchmark to real goals.
      Layer.provide(ConfigProvider.layer(ConfigProvider.fromUnknown({}))),
    ),
  )

export const connect = Goals.connect({
  ...owner,
  objective: "Move the billing service to the new ledger",
  validationCommand: "npm test",
  allowedSlots: 1e9,
  maxCostUsd: 1e6,
  maxTokens: 1e15,
})

const textOf = (number: number): string => `Move part ${number} of the billing service to the new ledger`

/** Imports a plan of the items from `first` to `last`, each with the check that `check` gives for it. */
export const importPlan = (first: number, last: number, check?: (number: number) => string) => {
  const numbers = Array.from({ length: last - first + 1 }, (_, at) => first + at)
  const items = numbers.map((number) => `- [ ] ${textOf(number)}\n${check ? `  - check: ${check(number)}\n` : ""}`)
  return Todos.importPlan(owner, Buffer.from(items.join("")), { name: "plan" })
}

const checkOf = (number: number): string => `npm test -- part${number}`

/** One whole turn without an agent. It fails unless the todo was proven done. */
export const takeTurn = Effect.gen(function* () {
  const begun = yield* Turns.begin(owner)
  if (begun.turn === null) return yield* Effect.die(`No turn began: ${begun.verdict.reason}`)
  const { turn, cwd } = begun
  yield* Testing.Files.use((files) => files.edit({ "billing.txt": turn.turn_id }, cwd))
  const usage = { input_tokens: 9000, output_tokens: 400, cost_usd: 0.03 }
  const settled = yield* Turns.settle(owner, turn.turn_id, { usage })
  return settled.grade === "proven" ? settled : yield* Effect.die(`The turn was ${settled.outcome}: ${settled.summary}`)
})

const eventsPerTodo = 10
const batch = 2000

/**
 * A plan whose items wait for each other. Half are done, each by a turn with its evidence and its line in the ledger.
 * The first turn is real, and the others are copies of its records, since 50,000 real ones would take too long.
 */
const fill = Effect.fnUntraced(function* (size: number) {
  const store = yield* Store
  yield* connect
  yield* importPlan(1, 2, checkOf)
  const turn = yield* takeTurn
  const { done, open, evidence } = yield* store.read(owner.goalId, (view) =>
    Effect.all({
      done: view.lane("done"),
      open: view.lane("ready"),
      evidence: view.evidence(),
    }),
  )
  const [[finished], [unfinished], [proof]] = [done, open, evidence.slice(-1)]
  if (!finished || !unfinished || !proof) return yield* Effect.die("The first turn left no records.")

  for (let first = 2; first <= size; first += batch) {
    yield* store.write(
      owner,
      Effect.fnUntraced(function* (tx) {
        for (let number = first; number <= Math.min(size, first + batch - 1); number++) {
          const [todo_id, turn_id, evidence_id] = [
            idOf("todo", number),
            idOf("turn", number),
            idOf("evidence", number + 1),
          ]
          const [summary, before] = [textOf(number), [idOf("todo", number - 1)]]
          const own = { todo_id, text: summary, position: number, plan_key: `${number}`, depends_on: before }
          const todo: Todo = { ...unfinished, ...own, validation_command: checkOf(number) }
          yield* tx.record({ kind: "todo_add", summary, todos: [{ ...todo, waits_for: before }] })
          if (number <= size / 2 + 1) yield* tx.record({ kind: "todo_update", summary, todos: [todo] })
          if (number <= size / 2) {
            const spent = { turn_id, evidence_id, slots: 1, usage: turn.usage, validated: true }
            yield* tx.record({
              kind: "turn_settle",
              summary,
              subject: todo_id,
              turns: [{ ...turn, turn_id, number, todo_id, evidence_id, title: summary }],
              evidence: [{ ...proof, evidence_id, number: number + 1, todo_id, turn_id }],
              ledger: [{ ...spent, number, at: tx.at }],
            })
            yield* tx.record({ kind: "todo_complete", summary, todos: [{ ...finished, ...own, evidence_id }] })
          }
          // What a heartbeat leaves between turns.
          while (tx.seq < number * eventsPerTodo) yield* tx.record({ kind: "scheduler_ack", summary: "run_now" })
        }
      }),
    )
  }
  for (const number of [size, size - 1, size - 2])
    yield* Gates.open(owner, { text: `May part ${number} go live?`, unblocksTodoId: idOf("todo", number) })
})

/** Opens a goal with `size` todos and ten times as many events. It is made unless `cwd` has it from an earlier run. */
export const goalOf = async (cwd: string, size: number): Promise<ReturnType<typeof open>> => {
  const isNew = !existsSync(cwd)
  mkdirSync(cwd, { recursive: true })
  const goal = open(cwd)
  if (isNew) await goal.runPromise(fill(size))
  return goal
}
