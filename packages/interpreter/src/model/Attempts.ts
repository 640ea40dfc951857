/** How many turns a todo gets, and with which model. */
import type { Goal } from "./Goal.ts"
import type { Todo } from "./Todo.ts"

export const attemptDefaults = { maxAttempts: 3, maxProgressTurns: 5, retryModelFrom: 2 }

export const maxAttemptsOf = (goal: Goal): number => goal.max_attempts ?? attemptDefaults.maxAttempts

export const progressTurnsLeft = (goal: Goal, todo: Todo): number =>
  Math.max(0, (goal.max_progress_turns ?? attemptDefaults.maxProgressTurns) - (todo.progress_turns ?? 0))

/** Whether the files hold edits from earlier turns at this todo. */
export const isUnderWay = (todo: Todo): boolean => Boolean(todo.attempts || todo.progress_turns)

/** Nothing where the host's own model is to be used. */
export const modelFor = (goal: Goal, todo: Todo | undefined): string | undefined =>
  todo && (todo.attempts ?? 0) + 1 >= (goal.retry_model_from ?? attemptDefaults.retryModelFrom)
    ? goal.retry_model
    : undefined
