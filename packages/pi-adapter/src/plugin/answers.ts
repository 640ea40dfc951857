/** The owner's answers to a goal's questions, typed or chosen in a dialog. */
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent"
import { InvalidInput, Text } from "@loopx/core"
import { type Caller, Gates } from "@loopx/interpreter"
import { Effect } from "effect"

type Verb = "approve" | "reject"

const none = "No question is waiting for you."

const asking = (owner: Caller) => Effect.map(Gates.list(owner), (all) => all.filter((question) => question.asking))

const decide = (owner: Caller, verb: Verb, todoId: string, words: string) =>
  Effect.map(
    Gates[verb](owner, todoId, { answer: words.trim() || undefined }),
    ({ gate }) => `${verb === "approve" ? "Approved" : "Rejected"} ${gate.todo_id}: ${Text.oneLine(gate.text)}`,
  )

/** `/loopx approve [ID] [WORDS]`. The id may be left out when one question is open. */
export const answerTyped = Effect.fnUntraced(function* (owner: Caller, verb: Verb, args: string) {
  const [, id, words = ""] = /^(todo_\w+|\d+(?=\s|$))?(.*)$/s.exec(args) ?? []
  if (id !== undefined) return yield* decide(owner, verb, id, words)
  const [only, ...others] = yield* asking(owner)
  if (only === undefined) return none
  if (others.length === 0) return yield* decide(owner, verb, only.gate.todo_id, words)
  return yield* new InvalidInput({
    code: "gate_needed",
    problem: `${others.length + 1} questions are open.`,
    hint: `Name one, as in /loopx ${verb} ${only.gate.todo_id}, or go through them with /loopx answer.`,
  })
})

/** `/loopx answer`: each open question in a dialog. Escape leaves the rest open. */
export const answerInDialogs = Effect.fnUntraced(function* (owner: Caller, ui: ExtensionUIContext) {
  const questions = yield* asking(owner)
  const said: Array<string> = []
  for (const { gate, holds } of questions) {
    const title = [gate.text, gate.context, ...holds.map(({ text }) => `Waiting for this: ${Text.oneLine(text)}`)]
    const choice = yield* Effect.promise((signal) =>
      ui.select(Text.printable(title.filter(Boolean).join("\n")), ["Approve", "Reject", "Skip"], { signal }),
    )
    if (choice === "Skip") continue
    const words =
      choice && (yield* Effect.promise((signal) => ui.input("Anything to tell the agent? (optional)", "", { signal })))
    if (choice === undefined || words === undefined) break
    said.push(yield* decide(owner, choice === "Approve" ? "approve" : "reject", gate.todo_id, words))
  }
  return questions.length === 0 ? none : said.join("\n") || "Nothing was answered."
})
