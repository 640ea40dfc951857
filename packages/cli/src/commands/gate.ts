import type { LoopxError } from "@loopx/core"
import { type Caller, Gates, type Store } from "@loopx/interpreter"
import { Effect } from "effect"
import { describeDecision, describeQuestions } from "../control/gates.ts"
import { priorityFlag, resumeWhenFlag } from "../control/todoFlags.ts"
import { nextStep, todoLine } from "../control/todos.ts"
import { lines } from "../control/words.ts"
import { command, group, toggle } from "../shell/command.ts"
import { type FlagOrWord, flagOrWord, listFlag, missing, required, textFlag } from "../shell/flags.ts"
import { type CallerFlags, callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const open = write("open", {
  description:
    "Ask the owner a question. It holds what its flags name; otherwise the asking turn's todo, or else all work.",
  examples: [
    'loopx gate open "May I deploy to staging?" --decision-scope production:action:deploy',
    'loopx gate open --text "Semicolons or commas?" --unblocks-todo-id todo_003',
  ],
  flags: {
    text: flagOrWord("text", "QUESTION", "What is to be decided"),
    details: {
      decisionScope: textFlag("decision-scope", "SCOPE", "Holds the todos that need this KIND:GRANULARITY:KEY"),
      unblocksTodoId: textFlag("unblocks-todo-id", "ID", "Holds this todo"),
      blocksAgent: textFlag("blocks-agent", "AGENT", "Holds only this agent"),
      globalGate: toggle("global-gate", "Holds the whole goal"),
      allowPaths: listFlag("allow-path", "PATH", "A protected path that an approval lets the held todo change"),
      context: textFlag("context", "TEXT", "What the owner needs to know to answer"),
    },
    priority: priorityFlag,
    ...writeFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const text = yield* required(input.text, 'Ask a concrete question: loopx gate open "May I deploy to staging?"')
      const gate = { ...input.details, text, priority: yield* input.priority }
      return yield* withGoal(input, (caller) => Gates.open(caller, gate))
    }),
  text: (gate) => lines(todoLine(gate), nextStep(gate)),
})

const gateFlag = { gate: flagOrWord("todo-id", "ID", "The gate, from `loopx inbox`") }
const answerFlag = { answer: textFlag("answer", "TEXT", "Your words, for the agent's next prompt") }

const decide = Effect.fnUntraced(function* (
  input: CallerFlags & { readonly gate: FlagOrWord },
  decision: (caller: Caller, gateId: string) => Effect.Effect<Gates.Decided, LoopxError, Store>,
) {
  const id = yield* required(input.gate, "Run `loopx inbox` to see the open questions and their ids.")
  const { gate, changed } = yield* withGoal(input, (caller) => decision(caller, id))
  return { ...gate, changed }
})

const describe = ({ changed, ...gate }: Effect.Success<ReturnType<typeof decide>>): string =>
  describeDecision({ gate, changed })

const approve = write("approve", {
  description: "Say yes. It grants the gate's scope and no other.",
  examples: ['loopx gate approve todo_004 --answer "Yes, but only staging"'],
  flags: { ...gateFlag, ...answerFlag, ...writeFlags },
  run: (input) => decide(input, (caller, id) => Gates.approve(caller, id, input)),
  text: describe,
})

const reject = write("reject", {
  description:
    "Say no. The todo that the gate names is dropped, and others that need its scope are blocked. After an agent's question without a scope, its todo carries on with the answer.",
  examples: ['loopx gate reject todo_004 --instead "Write the deploy steps into RELEASE.md"'],
  flags: { ...gateFlag, ...answerFlag, instead: textFlag("instead", "TEXT", "A todo to do instead"), ...writeFlags },
  run: (input) => decide(input, (caller, id) => Gates.reject(caller, id, input)),
  text: describe,
})

const defer = write("defer", {
  description: "Answer later. The gate keeps holding its work, and asks again when a condition is met.",
  examples: ['loopx gate defer todo_004 --resume-when "resume_at:tomorrow 9:00"'],
  flags: { ...gateFlag, resumeWhen: resumeWhenFlag, ...writeFlags },
  run: ({ resumeWhen, ...input }) =>
    resumeWhen === undefined
      ? missing("resume-when", 'Say when to ask again, such as "resume_at:in 2h" or todo_done:todo_002.')
      : decide(input, (caller, id) => Gates.defer(caller, id, resumeWhen)),
  text: describe,
})

const list = command("list", {
  description: "List the goal's undecided gates, deferred ones too, with what each holds.",
  examples: ["loopx gate list"],
  flags: callerFlags,
  run: (input) => Effect.map(withGoal(input, Gates.list), (questions) => ({ questions })),
  text: ({ questions }, { goalId }) => describeQuestions(questions, goalId !== undefined),
})

export default group("gate", "Ask the owner, and answer.", [open, approve, reject, defer, list])
