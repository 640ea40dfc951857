import { Facts } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { todoFlag } from "../control/todoFlags.ts"
import { evidenceRow } from "../control/todos.ts"
import { command, group, optional } from "../shell/command.ts"
import { flagOrWord, given, listFlag, spelledFlag, textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import { callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const add = write("add", {
  description: "Record an outside fact, such as a merged pull request. It completes no todo.",
  examples: [
    "loopx evidence add --pr-merged acme/api#12",
    'loopx evidence add "Legal signed off" --anchor doc:terms@r42 --todo-id todo_003',
  ],
  flags: {
    summary: flagOrWord("summary", "TEXT", "What happened"),
    fact: {
      prMerged: textFlag("pr-merged", "OWNER/REPO#N", "A merged pull request. Todos that wait for it become ready"),
      anchor: textFlag("anchor", "NAME", "Any other outside change, such as doc:design@r42"),
      refs: listFlag("ref", "REF", "A file, commit or address that shows it"),
      todoId: textFlag("todo-id", "ID", "The todo that it concerns"),
      kind: optional(
        Flag.withMetavar(Flag.Literals("kind", ["hypothesis", "bundle", "blocker"]), "KIND"),
        "Its kind, unless it names a change (default bundle)",
      ),
    },
    ...writeFlags,
  },
  run: (input) =>
    Effect.flatMap(given(input.summary), (summary) =>
      withGoal(input, (caller) => Facts.add(caller, { ...input.fact, summary })),
    ),
  text: (evidence) => Output.table([evidenceRow(evidence)]),
})

const list = command("list", {
  description: "List the latest evidence, of the goal or of one todo.",
  examples: ["loopx evidence list", "loopx evidence list --todo-id todo_003"],
  flags: {
    ...todoFlag,
    limit: spelledFlag("limit", "N", Spelling.count, "At most this many (default 100)"),
    ...callerFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const filter = { todoId: yield* given(input.todo), limit: yield* input.limit }
      return { evidence: yield* withGoal(input, (caller) => Facts.list(caller, filter)) }
    }),
  text: ({ evidence }) =>
    evidence.length === 0
      ? "No evidence yet. Completed todos and turns leave some."
      : Output.table(evidence.toReversed().map((each) => evidenceRow(each).toSpliced(2, 0, each.todo_id ?? ""))),
})

export default group("evidence", "Read the facts behind the work, and add outside ones.", [add, list])
