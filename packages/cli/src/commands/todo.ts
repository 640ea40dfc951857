import { Text } from "@loopx/core"
import { Plans, Project, Status, Todos } from "@loopx/interpreter"
import { Spelling, countsBesideList } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { describeImport, planFlags } from "../control/plans.ts"
import { claimedByFlag, detailFlags, priorityFlag, resumeWhenFlag, todoFlag } from "../control/todoFlags.ts"
import * as Moves from "../control/todoMoves.ts"
import { describeTodo, todoTable } from "../control/todos.ts"
import { lines, plural } from "../control/words.ts"
import { type LoopxCommand, command, group, optional, toggle } from "../shell/command.ts"
import { flagOrWord, required, spelledFlag, textFlag } from "../shell/flags.ts"
import { callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const drafting = (name: string, description: string, example: string, draft: typeof Todos.add): LoopxCommand =>
  write(name, {
    description,
    examples: [example],
    flags: {
      text: flagOrWord("text", "TEXT", "What is to be done"),
      priority: priorityFlag,
      details: {
        ...detailFlags,
        resumeWhen: resumeWhenFlag,
        claimedBy: claimedByFlag,
        successorOf: textFlag("successor-of", "ID", "The todo that it carries on from"),
        taskClass: optional(
          Flag.withMetavar(Flag.Literals("task-class", ["advancement_task", "user_action", "blocker"]), "CLASS"),
          "No agent takes a user_action or a blocker: they remind the owner",
        ),
      },
      ...writeFlags,
    },
    run: (input) =>
      Effect.gen(function* () {
        const text = yield* required(input.text, `Say what is to be done: loopx todo ${name} "Fix login"`)
        const todo = { ...input.details, text, priority: yield* input.priority }
        return yield* withGoal(input, (caller) => draft(caller, todo))
      }),
    text: Moves.describeMove,
  })

const add = drafting(
  "add",
  "Add a todo. With a check of its own that fails now and passes later, it can be proven done.",
  'loopx todo add "Quote commas in CSV fields" --priority P1 --validation-command "npm test -- csv"',
  Todos.add,
)

const suggest = drafting(
  "suggest",
  "Note an idea. It runs only once the owner promotes it.",
  'loopx todo suggest "Export to Excel too"',
  Todos.suggest,
)

const list = command("list", {
  description: "List the todos, in running order.",
  examples: ["loopx todo list", "loopx todo list --all", "loopx todo list --status suggested"],
  flags: {
    all: toggle("all", "Gates, monitors and archived todos too"),
    status: optional(Flag.withMetavar(Flag.Literals("status", Status.literals), "STATUS"), "Only those in this status"),
    claimedBy: textFlag("claimed-by", "AGENT", "Only those routed to this agent"),
    limit: spelledFlag("limit", "N", Spelling.count, "At most this many, unfinished ones first"),
    ...callerFlags,
  },
  run: (input) =>
    withGoal(
      input,
      Effect.fnUntraced(function* (caller) {
        const todos = yield* Todos.list(caller, { ...input, limit: yield* input.limit })
        return { goal_id: caller.goalId, todos, ...(yield* countsBesideList(caller)) }
      }),
    ),
  text: ({ todos, suggested, open_gates }, { status, claimedBy }) =>
    lines(
      todos.length > 0
        ? todoTable(todos)
        : (status ?? claimedBy)
          ? "No todo matches."
          : "No todos. Add some: loopx todo add TEXT, or loopx todo import PLAN.md",
      open_gates > 0 && `${plural(open_gates, "open question")}: loopx inbox`,
      suggested > 0 &&
        status !== "suggested" &&
        `${plural(suggested, "suggestion")}: loopx todo list --status suggested`,
    ),
})

const show = command("show", {
  description: "Show a todo with its evidence, turns and history.",
  examples: ["loopx todo show todo_003"],
  flags: { ...todoFlag, ...callerFlags },
  run: (input) => Moves.withTodo(input, Todos.dossier),
  text: describeTodo,
})

const update = write("update", {
  description:
    'Change a todo or a gate. What is left out stays, "" clears a text or a list, and a list replaces the one before.',
  examples: ['loopx todo update todo_003 --priority P0 --validation-command "npm test -- csv"'],
  flags: {
    ...todoFlag,
    priority: priorityFlag,
    details: {
      text: textFlag("text", "TEXT", "What is to be done"),
      ...detailFlags,
      decisionScope: textFlag("decision-scope", "SCOPE", "For a gate: the permission that it asks for"),
      globalGate: optional(Flag.Boolean("global-gate"), "For a gate: it holds the whole goal"),
      noFollowup: optional(Flag.Boolean("no-follow-up"), "Nothing has to follow it"),
    },
    ...writeFlags,
  },
  run: (input) =>
    Moves.withTodo(input, (caller, id) =>
      Effect.flatMap(input.priority, (priority) => Todos.update(caller, id, { ...input.details, priority })),
    ),
  text: Moves.describeMove,
})

const mostShown = 30

const importPlan = write("import", {
  description:
    "Make todos of a plan: a Markdown checklist or roadmap, a plan of `Task N` headings, or the files of spec-kit, " +
    "Kiro, OpenSpec, Ralph, Task Master, beads or Backlog.md. Importing it again brings your edits over.",
  examples: [
    "loopx todo import PLAN.md",
    "loopx todo import PLAN.md --independent",
    { command: "loopx todo import prd.json --dry-run", description: "See how a plan is read" },
  ],
  flags: {
    file: flagOrWord("file", "FILE", "The plan's file or folder, or - for standard input"),
    reading: planFlags,
    ...writeFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const file = yield* required(input.file, "Name the plan: loopx todo import PLAN.md")
      const { root } = yield* Project.locate(".", { create: true })
      const source = yield* Plans.open(file, root)
      const {
        added,
        offered_check = null,
        ...rest
      } = yield* withGoal(input, (caller) => Plans.importFrom(caller, source, input.reading))
      return { added: added.length, ...rest, offered_check, todos: added }
    }),
  text: ({ added, todos, offered_check, ...rest }) =>
    lines(
      describeImport(rest, todos),
      added > 0 && todoTable(todos.slice(0, mostShown)),
      added > mostShown && `… and ${added - mostShown} more: loopx todo list`,
      offered_check &&
        `The plan has validation commands. To make them the goal's check:\n  loopx configure-goal --validation-command ${Text.printable(Text.shellQuote(offered_check))}`,
      todos.some((todo) => todo.status === "open") && "Next: loopx run --host pi (or claude, codex, exec)",
    ),
})

export default group("todo", "Plan the work: add, import, list and settle todos.", [
  add,
  importPlan,
  list,
  show,
  update,
  Moves.move,
  Moves.complete,
  Moves.progress,
  Moves.block,
  Moves.defer,
  Moves.reopen,
  Moves.supersede,
  Moves.archive,
  Moves.claim,
  Moves.unclaim,
  suggest,
  Moves.promote,
])
