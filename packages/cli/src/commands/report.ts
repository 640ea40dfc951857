import { resolve } from "node:path"
import type { LoopxError } from "@loopx/core"
import { Project, Projections, type Store } from "@loopx/interpreter"
import { dollars, gradeCounts, plural, spentInWindow } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { command, group, optional, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { goalFlag, withGoal } from "../shell/project.ts"
import { needLines, phases, progress, section } from "../views/status.ts"

const changeLines = (change: Projections.ReviewPacket["changes"][number]): ReadonlyArray<string> => {
  const { todo_id, turn_id, text, grade, outcome, commit, diff, checks, cautions } = change
  const facts = [
    outcome === "in_review" && "waits for review",
    grade,
    change.proof && `proof ${change.proof}`,
    turn_id,
    commit && `commit ${commit.slice(0, 12)}`,
    diff && `${plural(diff.files, "file")} +${diff.insertions} -${diff.deletions}`,
  ]
  return [
    `  ${todo_id ?? turn_id}  ${text}`,
    `    ${facts.filter(Boolean).join(", ")}`,
    ...checks.map((check) => `    ${check.passed ? "passed" : "failed"}: ${check.command}`),
    ...cautions.map((caution) => `    ! ${caution}`),
  ]
}

const review = command("review-packet", {
  description: "List what the turns changed, with grades, checks and reasons for care.",
  examples: ["loopx report review-packet"],
  flags: {
    ...goalFlag,
    turns: optional(
      Flag.Int("turns").pipe(
        Flag.filter(
          (n) => n >= 1,
          () => "a number from 1",
        ),
      ),
      "How many of the latest turns to cover (default: 100)",
    ),
  },
  run: ({ turns, ...asking }) => withGoal(asking, (caller) => Projections.reviewPacket(caller, { turns })),
  text: ({ goal_id, objective, needs_you, changes, turns, turns_read, quota }) =>
    [
      `${goal_id}: ${objective}`,
      `${plural(changes.length, "change")} in ${turns_read < turns ? `the latest ${turns_read} of ` : ""}${plural(turns, "turn")}`,
      ...section("Needs you", needLines(needs_you)),
      ...section("Read with care", changes.filter(({ cautions }) => cautions.length > 0).flatMap(changeLines)),
      ...section("Changes", changes.filter(({ cautions }) => cautions.length === 0).flatMap(changeLines)),
      "",
      spentInWindow(quota),
    ].join("\n"),
})

const listed = (todos: ReadonlyArray<Projections.PublicTodo>): ReadonlyArray<string> =>
  todos.map(({ text, grade }) => `  ${text}${grade ? ` (${grade})` : ""}`)

const frontstage = command("frontstage", {
  description: "Show a goal's progress in a form that is fit to share.",
  examples: ["loopx report frontstage"],
  flags: goalFlag,
  run: (asking) => withGoal(asking, Projections.frontstage),
  text: (stage) =>
    [
      stage.objective,
      `${stage.phase === "needs_you" ? "needs its owner" : phases[stage.phase]}, ${progress(stage)}`,
      ...section("For the owner", listed(stage.questions)),
      ...section("In progress", listed(stage.running)),
      ...section("Next", listed(stage.next)),
      ...section("Delivered", listed(stage.delivered)),
    ].join("\n"),
})

const summary = command("summary", {
  description: "Sum up every goal in a row: progress, grades and cost.",
  examples: ["loopx report summary"],
  flags: {},
  run: () => Effect.provide(Projections.managerSummary, Project.layerStore()),
  text: ({ goals }) =>
    Output.table([
      ["GOAL", "PHASE", "DONE", "BLOCKED", "QUESTIONS", "COST", "GRADES"],
      ...goals.map(({ goal_id, phase, counts, quota, grades }) => [
        goal_id,
        phases[phase],
        `${counts.done} of ${counts.done + counts.open}`,
        counts.blocked,
        counts.questions,
        `${dollars(quota.cost_usd)} in ${quota.window_hours}h`,
        gradeCounts(grades) || "-",
      ]),
    ]),
})

const todos = command("todos", {
  description: "List the todos without credentials, local paths or command output.",
  examples: ["loopx report todos --format json"],
  flags: goalFlag,
  run: (asking) => withGoal(asking, (caller) => Projections.publicTodos(caller)),
  text: (list) =>
    Output.table(list.todos.map(({ todo_id, state, grade, text }) => [todo_id, grade ?? state, text])) || "No todos.",
})

type Exported = { readonly markdown: string } | (Projections.SinkState & { readonly file: string })

const markdown = command("markdown", {
  description: "Print the list as a public Markdown checklist, or keep it in a file.",
  examples: ["loopx report markdown", "loopx report markdown --output STATUS.md --watch"],
  flags: {
    ...goalFlag,
    output: optional(Flag.String("output"), "Write this file"),
    watch: toggle("watch", "Keep the file up to date until interrupted"),
    check: toggle("check", "Write nothing, and exit with 3 unless the file is up to date"),
  },
  run: ({ output, watch, check, ...asking }) =>
    withGoal(
      asking,
      Effect.fnUntraced(function* (caller): Effect.fn.Return<Exported, LoopxError, Store | Platform> {
        if ((watch && check) || ((watch || check) && output === undefined)) {
          const problem = "--watch and --check each need --output, and exclude each other."
          return yield* badUsage(problem, "Give --output FILE and one of them.")
        }
        if (output === undefined) return { markdown: yield* Projections.markdown(caller) }
        const sink = Projections.markdownSink(caller, resolve(output))
        const state = yield* check ? Projections.freshness(caller, sink) : Projections.sync(caller, sink)
        if (check && state.state === "gap") yield* Output.exitWith(3)
        if (!watch) return { ...state, file: output }
        yield* Output.note(`Keeping ${output} up to date. Ctrl-C stops.`)
        return yield* Projections.follow(caller, sink)
      }),
    ),
  text: (result) =>
    "markdown" in result
      ? result.markdown
      : `${result.file} is ${result.state === "view" ? "up to date." : `out of date. ${result.reason}`}`,
})

export default group("report", "Show a goal to a reviewer, a manager or the public.", [
  review,
  frontstage,
  summary,
  todos,
  markdown,
])
