// One process of the stress run: once its standard input ends, it adds COUNT todos and prints each that is acknowledged.
import { text } from "node:stream/consumers"
import { Goals, Project, Todos } from "@loopx/interpreter"
import { Effect } from "effect"

const [name, count] = process.argv.slice(2)
console.log("ready")
await text(process.stdin)

const write = Effect.gen(function* () {
  // All writers find no store, so they also race to make it and its goal.
  yield* Goals.connect({ goalId: "stress", objective: "Take many writes" })
  for (let n = 0; n < Number(count); n++) {
    const todo = yield* Todos.add({ goalId: "stress" }, { text: `${name} write ${n}` })
    console.log(`${todo.todo_id} ${todo.text}`)
  }
})
await Effect.runPromise(Effect.provide(write, Project.layerStore({ create: true })))
