/** The `todo` commands that move one from state to state. */
import type { LoopxError } from "@loopx/core"
import { type Caller, type Store, type Todo, Todos } from "@loopx/interpreter"
import { Effect } from "effect"
import { type LoopxCommand, toggle } from "../shell/command.ts"
import { type FlagOrWord, badUsage, given, listFlag, missing, textFlag } from "../shell/flags.ts"
import { type CallerFlags, withGoal, withWorkspace, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"
import { claimedByFlag, resumeWhenFlag, todoFlag, todoIdOf } from "./todoFlags.ts"
import { nextStep, todoLine, todoTable } from "./todos.ts"
import { lines, plural } from "./words.ts"

export const withTodo = <A>(
  input: CallerFlags & { readonly todo: FlagOrWord; readonly goalId: string | undefined },
  body: (caller: Caller, todoId: string) => Effect.Effect<A, LoopxError, Store>,
): Effect.Effect<A, LoopxError> =>
  Effect.flatMap(todoIdOf(input), (todoId) => withGoal(input, (caller) => body(caller, todoId)))

export const describeMove = (todo: Todo): string => lines(todoLine(todo), nextStep(todo))

const plainMove = (name: string, description: string, move: typeof Todos.reopen): LoopxCommand =>
  write(name, {
    description,
    examples: [`loopx todo ${name} todo_003`],
    flags: { ...todoFlag, ...writeFlags },
    run: (input) => withTodo(input, move),
    text: describeMove,
  })

export const unclaim = plainMove("unclaim", "Give a todo back, for any agent to take.", Todos.unclaim)
export const reopen = plainMove("reopen", "Put a blocked, deferred or finished todo back on the list.", Todos.reopen)
export const promote = plainMove("promote", "Put a suggestion on the list.", Todos.promote)

export const claim = write("claim", {
  description: "Route a todo to one agent.",
  examples: ["loopx todo claim todo_003 --claimed-by reviewer"],
  flags: { ...todoFlag, claimedBy: claimedByFlag, ...writeFlags },
  run: (input) => withTodo(input, (caller, id) => Todos.claim(caller, id, input.claimedBy)),
  text: describeMove,
})

export const move = write("move", {
  description: "Put a todo right before or after another. It takes that one's priority, and stated dependencies stay.",
  examples: ["loopx todo move todo_007 --before todo_003", "loopx todo move 3 --after 7"],
  flags: {
    ...todoFlag,
    before: textFlag("before", "ID", "The todo that is to run after it"),
    after: textFlag("after", "ID", "The todo that is to run before it"),
    ...writeFlags,
  },
  run: ({ before, after, ...input }) => {
    const to = before === undefined ? after !== undefined && { after } : after === undefined && { before }
    return to
      ? withTodo(input, (caller, id) => Todos.move(caller, id, to))
      : badUsage("Give either --before or --after.", "For example: loopx todo move todo_007 --before todo_003")
  },
  text: (todo) => lines(todoLine(todo), "`loopx todo list` shows the new order."),
})

export const complete = write("complete", {
  description:
    "Say that a todo is done. An agent's claim is validated: inside a turn when the turn ends, otherwise at once. " +
    "The owner's word is taken, and recorded as such.",
  examples: [
    'loopx todo complete --todo-id todo_003 --evidence src/csv.ts --note "Quotes follow RFC 4180"',
    { command: "loopx todo complete todo_003 --agent-id main", description: "Have loopx run the checks first" },
  ],
  flags: {
    ...todoFlag,
    evidence: listFlag("evidence", "REF", "A file, commit or address that shows it"),
    note: textFlag("note", "TEXT", "What was done"),
    noFollowup: toggle("no-follow-up", "Nothing has to follow it"),
    ...writeFlags,
  },
  run: (input) =>
    Effect.flatMap(todoIdOf(input), (id) => withWorkspace(input, (caller) => Todos.complete(caller, id, input))).pipe(
      Effect.map(({ todo, ...more }) => ({ ...todo, ...more })),
    ),
  text: (todo) =>
    todo.pending
      ? `Noted that ${todo.todo_id} is claimed as done. End your turn: loopx then validates it.`
      : lines(
          todoLine(todo),
          todo.grade === "owner" && "No check was run. With --agent-id, loopx validates first.",
          todo.warning,
        ),
})

export const progress = write("progress", {
  description:
    "Inside a turn: say that part of the todo is done. If the turn changed something, its edits are kept and it " +
    "counts as no attempt. The next turn gets the note.",
  examples: ['loopx todo progress --note "The parser is done. Next: the three callers in src/cli"'],
  flags: { ...todoFlag, note: textFlag("note", "TEXT", "What is done, and what is left"), ...writeFlags },
  run: ({ note, ...input }) =>
    note === undefined
      ? missing("note", "Say what is done and what is left, for the next turn.")
      : Effect.map(
          withTodo(input, (caller, id) => Todos.progress(caller, id, note)),
          ({ todo, turns_left }) => ({ ...todo, progress_turns_left: turns_left }),
        ),
  text: ({ todo_id, progress_turns_left }) =>
    progress_turns_left > 0
      ? `Noted the progress of ${todo_id}. End your turn: the next one goes on from here.`
      : `${todo_id} has had all its turns of progress. Finish it now if you can: otherwise this counts as a failed attempt.`,
})

export const block = write("block", {
  description: "Say that a todo cannot go on. An agent's blocker becomes a question for the owner.",
  examples: ['loopx todo block todo_003 --reason "The staging password has expired"'],
  flags: { ...todoFlag, reason: textFlag("reason", "TEXT", "What stands in the way"), ...writeFlags },
  run: ({ reason, ...input }) =>
    reason === undefined
      ? missing("reason", "Say what stands in the way.")
      : Effect.map(
          withTodo(input, (caller, id) => Todos.block(caller, id, reason)),
          (todo) => ({ ...todo, pending: todo.status !== "blocked" }),
        ),
  text: (todo) =>
    todo.pending
      ? `Noted the blocker of ${todo.todo_id}. End your turn: loopx then asks the owner.`
      : describeMove(todo),
})

export const defer = write("defer", {
  description: "Put a todo off until a condition is met.",
  examples: [
    'loopx todo defer todo_003 --resume-when "resume_at:tomorrow 9:00"',
    "loopx todo defer todo_003 --resume-when pr_merged:acme/api#12",
  ],
  flags: { ...todoFlag, resumeWhen: resumeWhenFlag, reason: textFlag("reason", "TEXT", "Why"), ...writeFlags },
  run: ({ resumeWhen, reason, ...input }) =>
    resumeWhen === undefined
      ? missing("resume-when", 'Say what it waits for, such as todo_done:todo_002 or "resume_at:in 2h".')
      : withTodo(input, (caller, id) => Todos.defer(caller, id, { resumeWhen, reason })),
  text: describeMove,
})

export const supersede = write("supersede", {
  description: "Drop a todo, or replace it. A replacement keeps its check, its permissions and its place.",
  examples: ['loopx todo supersede todo_003 --next-agent-todo "Stream the export" --reason "Too large for memory"'],
  flags: {
    ...todoFlag,
    replacement: textFlag("next-agent-todo", "TEXT", "The todo that replaces it"),
    reason: textFlag("reason", "TEXT", "Why"),
    ...writeFlags,
  },
  run: (input) =>
    Effect.map(
      withTodo(input, (caller, id) => Todos.supersede(caller, id, input)),
      ({ todo, replacement = null }) => ({ ...todo, replacement }),
    ),
  text: (todo) => todoTable(todo.replacement ? [todo, todo.replacement] : [todo]),
})

export const archive = write("archive", {
  description: "Take a finished todo off the list, or all of them. `todo list --all` still shows them.",
  examples: ["loopx todo archive", "loopx todo archive todo_003"],
  flags: { ...todoFlag, ...writeFlags },
  run: (input) =>
    Effect.flatMap(given(input.todo), (id) => withGoal(input, (caller) => Todos.archive(caller, id))).pipe(
      Effect.map((todos) => ({ archived: todos.length, todo_ids: todos.map((todo) => todo.todo_id) })),
    ),
  text: ({ archived }) =>
    archived === 0
      ? "No finished todo is left to archive."
      : `Archived ${plural(archived, "todo")}. To see them: loopx todo list --all`,
})
