import type { Fault } from "@loopx/core"
import { Gates, Goals, Project } from "@loopx/interpreter"
import { Effect, Stdio } from "effect"
import { describeQuestions } from "../control/gates.ts"
import { indent, lines, plural } from "../control/words.ts"
import { command, toggle } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import type { Platform } from "../shell/platform.ts"
import { whoAsks } from "../shell/project.ts"
import { everywhere, globalFlag, unreachableLines } from "../views/everywhere.ts"

const everyQuestion = Goals.list.pipe(
  Effect.flatMap(Effect.forEach(({ goal_id }) => Gates.list({ goalId: goal_id }))),
  Effect.map((lists) => lists.flat()),
)

/** Answers are given inside a project, so this only lists. */
const listEverywhere = (goalId: string | undefined): Effect.Effect<void, Fault, Platform> =>
  Effect.flatMap(everywhere(everyQuestion), ({ found, unreachable }) => {
    const all = found.filter(({ goal_id }) => (goalId ?? goal_id) === goal_id)
    const questions = all.filter(({ asking }) => asking)
    const projects = [...Map.groupBy(questions, ({ project }) => project)].map(
      ([project, open]) => `In ${project}\n${indent(describeQuestions(open, true))}`,
    )
    return Output.print({ questions, deferred: all.length - questions.length, unreachable }, () =>
      [projects.join("\n\n") || describeQuestions([], true), ...unreachableLines({ unreachable })].join("\n\n"),
    )
  })

const answerHere = Effect.fnUntraced(function* (goalId: string | undefined, onlyList: boolean) {
  const all = yield* goalId === undefined ? everyQuestion : Gates.list({ goalId })
  const questions = all.filter(({ asking }) => asking)
  const several = (yield* Goals.list).length > 1
  const { stdinIsTerminal, stdoutIsTerminal } = yield* Stdio.Stdio
  const ownerIsThere =
    (yield* stdinIsTerminal) && (yield* stdoutIsTerminal) && (yield* whoAsks({})).agentId === undefined
  if (ownerIsThere && !onlyList && questions.length > 0 && (yield* Output.Format) === "text") {
    const { interview } = yield* Effect.promise(() => import("../control/interview.ts"))
    return yield* interview(questions, several)
  }
  yield* Output.print({ questions, deferred: all.length - questions.length }, ({ deferred }) =>
    lines(
      describeQuestions(questions, several),
      deferred > 0 && `${plural(deferred, "deferred question")}: loopx gate list`,
    ),
  )
})

export default command("inbox", {
  description:
    "Answer the open questions of every goal. On a terminal it asks them one by one; otherwise it lists them.",
  examples: ["loopx inbox", "loopx inbox --list"],
  flags: {
    list: toggle("list", "Only list them"),
    goalId: textFlag("goal-id", "ID", "Only this goal's"),
    ...globalFlag,
  },
  run: ({ list, goalId, global }) =>
    global ? listEverywhere(goalId) : Effect.provide(answerHere(goalId, list), Project.layerStore()),
})
