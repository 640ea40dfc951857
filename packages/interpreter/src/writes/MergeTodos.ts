/** The todo that a landing leaves when the goal's branch and its base do not go together. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Todo } from "../model/Todo.ts"
import { listed } from "../model/Words.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { Landed } from "../workspace/Branches.ts"
import { create } from "./NewTodos.ts"
import { fresh } from "./TodoRecords.ts"
import { supersedeIn } from "./Todos.ts"

type Obstacle = Extract<Landed, { result: "conflict" | "check_failed" }>

const unfinished = Effect.fnUntraced(function* (tx: Transaction): Steps<ReadonlyArray<Todo>> {
  const lanes = ["ready", "waiting", "blocked", "deferred"] as const
  const todos = yield* Effect.forEach(lanes, (lane) => tx.lane(lane, { limit: Infinity }))
  return todos.flat().filter((todo) => todo.merges !== undefined)
})

const wordsFor = (
  base: string,
  obstacle: Obstacle,
  setupCommand: string | undefined,
): Partial<Todo> & Pick<Todo, "text"> => {
  const setting = `The owner's branch ${base} has moved on, and loopx has merged it into your files. loopx makes the merge commit, so run no git merge yourself. Keep what both sides meant to do.`
  if (obstacle.result === "check_failed") {
    const { command, output } = obstacle.check
    return {
      text: `Make the checks pass after merging ${base}`,
      context: `${setting}\n\nThe merge has no conflict, but it makes \`${command}\` fail:\n\n${Text.tail(output, 4000)}`,
      validation_command: command === setupCommand ? undefined : command,
    }
  }
  const paths = obstacle.paths.slice(0, 200).map((path) => Text.shellQuote(`:(literal)${path}`))
  return {
    text: `Resolve the conflicts with ${base} in ${Text.oneLine(listed(obstacle.paths), 200)}`,
    context: `${setting}\n\nThese files conflict:\n${obstacle.paths.slice(0, 200).join("\n")}\n\n\`git show HEAD^1:PATH\` gives the goal's side of a file, and \`HEAD^2\` the owner's. Do not merge a lockfile by hand: take one side, resolve its manifest, and have the package manager update it. A file without conflict markers is binary, or was deleted on one side: decide which side is right. If a file is right as it is, name it as evidence when you claim completion.`,
    validation_command: `! git grep -nE '^(<{7}|>{7}) ' -- ${paths.join(" ")}`,
  }
}

/** Landing twice leaves one todo. */
export const open = Effect.fnUntraced(function* (tx: Transaction, base: string, obstacle: Obstacle): Checks<Todo> {
  const [waiting] = yield* unfinished(tx)
  const words = wordsFor(base, obstacle, tx.goal.setup_command)
  const fields = { ...words, priority: "P0", action_kind: "resolve_conflict", merges: obstacle.baseCommit } as const
  return waiting ?? (yield* create(tx, fresh(tx, fields)))
})

/** For when the two were brought together in some other way. */
export const withdraw = Effect.fnUntraced(function* (tx: Transaction, base: string): Checks<void> {
  for (const todo of yield* unfinished(tx)) yield* supersedeIn(tx, todo, `The goal has landed on ${base}.`)
})
