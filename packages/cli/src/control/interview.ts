/** The inbox on a terminal. Each answer is written as soon as it is given. */
import type { LoopxError } from "@loopx/core"
import { Gates, type Store } from "@loopx/interpreter"
import { Effect, type Terminal } from "effect"
import { Prompt } from "effect/cli"
import * as Output from "../shell/Output.ts"
import type { Platform } from "../shell/platform.ts"
import { describeDecision, describeQuestion } from "./gates.ts"
import { plural } from "./words.ts"

const say = (text: string): Effect.Effect<void> => Output.print(text, String)

// Skipping comes first, so that a stray Enter grants nothing.
const choice = Prompt.Select({
  message: "Your answer",
  choices: [
    { title: "Skip", value: "skip" },
    { title: "Approve", value: "approve" },
    { title: "Reject", value: "reject" },
    { title: "Ask me later", value: "defer" },
  ] as const,
})

const words = (message: string): Effect.Effect<string | undefined, Terminal.QuitError, Platform> =>
  Effect.map(Prompt.run(Prompt.String({ message })), (text) => text.trim() || undefined)

const answer = Effect.fnUntraced(function* ({
  goal_id: goalId,
  gate: { todo_id: id },
}: Gates.Question): Effect.fn.Return<Gates.Decided | undefined, LoopxError | Terminal.QuitError, Store | Platform> {
  switch (yield* Prompt.run(choice)) {
    case "approve":
      return yield* Gates.approve({ goalId }, id, { answer: yield* words("A word for the agent (optional)") })
    case "reject":
      return yield* Gates.reject({ goalId }, id, {
        answer: yield* words("Why (optional)"),
        instead: yield* words("A todo to do instead (optional)"),
      })
    case "defer": {
      const when =
        (yield* words("When? A time such as tomorrow 9:00, or a condition (default: in 1 day)")) ?? "in 1 day"
      return yield* Gates.defer({ goalId }, id, /^[a-z]+_[a-z]+:/i.test(when) ? when : `resume_at:${when}`)
    }
    default:
      return undefined
  }
})

/** An earlier answer, or somebody else, may have settled a question meanwhile. */
const isStillOpen = ({ goal_id: goalId, gate }: Gates.Question): Effect.Effect<boolean, LoopxError, Store> =>
  Effect.map(Gates.list({ goalId }), (open) => open.some((now) => now.asking && now.gate.todo_id === gate.todo_id))

export const interview = Effect.fnUntraced(function* (
  questions: ReadonlyArray<Gates.Question>,
  withGoal: boolean,
): Effect.fn.Return<void, LoopxError, Store | Platform> {
  const ask = Effect.fnUntraced(function* (question: Gates.Question, index: number) {
    while (yield* isStillOpen(question)) {
      yield* say(`\n[${index + 1}/${questions.length}] ${describeQuestion(question, withGoal)}`)
      const outcome = yield* answer(question).pipe(
        Effect.catchTag(["InvalidInput", "Refused"], ({ problem, hint }) =>
          Effect.as(say(`${problem} ${hint}`), "again" as const),
        ),
      )
      if (outcome !== "again") return yield* say(outcome ? describeDecision(outcome) : "")
    }
  })
  yield* Effect.catchTag(Effect.forEach(questions, ask), "QuitError", () => Effect.void)
  const left = (yield* Effect.filter(questions, isStillOpen)).length
  yield* say(
    left > 0
      ? `\n${plural(left, "question")} left: loopx inbox`
      : "\nNo questions are left. A waiting `loopx run` carries on by itself.",
  )
})
