/** Where the work on a todo is, when the todo was closed or dropped with no delivery behind it. */
import { type Todo, workOf } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"

/** `turns` are the todo's, newest first. Nothing where they left no change. */
export const whereabouts = (todo: Todo, turns: ReadonlyArray<Turn>): string | undefined => {
  if (todo.rolled_back) return undefined
  const own = turns.filter(({ work, rolled_back }) => work === workOf(todo) && !rolled_back)
  const live = own.find(({ outcome }) => outcome === undefined)
  if (live)
    return `${live.turn_id} is still at it, and its change may not reach the goal's branch. \`loopx land\` will say where it is.`
  const made = own.find(({ commit }) => commit !== undefined)
  const commit = made?.commit?.slice(0, 12)
  if (made?.outcome === "delivered") return `Its change is on the goal's branch all the same, as ${commit}.`
  if (made)
    return `Its change is not on the goal's branch: \`git show ${commit}\` shows it, and \`git cherry-pick ${commit}\` applies it.`
  const edited = own.find(({ diff }) => (diff?.files ?? 0) > 0)
  if (edited === undefined) return undefined
  return edited.outcome === "blocked" && todo.parked_ref
    ? `No commit has its edits. They are kept under ${todo.parked_ref}.`
    : `No commit has its edits: \`loopx log --todo-id ${todo.todo_id} --patch\` shows them.`
}

/** Whether a turn made a commit whose work was never delivered, so that only a ref of loopx's holds it. */
export const anyUnmerged = (turns: ReadonlyArray<Turn>): boolean => {
  const delivered = new Set(turns.filter(({ outcome }) => outcome === "delivered").map(({ work }) => work))
  return turns.some(({ outcome, work }) => outcome === "in_review" && !delivered.has(work))
}
