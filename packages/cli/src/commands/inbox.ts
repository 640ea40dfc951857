import { Gates, Goals, Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { describeQuestions } from "../control/gates.ts"
import { lines, plural } from "../control/words.ts"
import { command, toggle } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import { identity } from "../shell/project.ts"

export default command("inbox", {
  description:
    "Answer the open questions of every goal. On a terminal it asks them one by one; otherwise it lists them.",
  examples: ["loopx inbox", "loopx inbox --list"],
  flags: { list: toggle("list", "Only list them"), goalId: textFlag("goal-id", "ID", "Only this goal's") },
  run: ({ list, goalId }) =>
    Effect.gen(function* () {
      const goals = (yield* Goals.list).map((goal) => goal.goal_id)
      const all = (yield* Effect.forEach(goalId === undefined ? goals : [goalId], (id) =>
        Gates.list({ goalId: id }),
      )).flat()
      const questions = all.filter(({ asking }) => asking)
      const several = goals.length > 1
      const ownerIsThere = process.stdin.isTTY && process.stdout.isTTY && identity({}).agentId === undefined
      if (ownerIsThere && !list && questions.length > 0 && (yield* Output.Format) === "text") {
        const { interview } = yield* Effect.promise(() => import("../control/interview.ts"))
        return yield* interview(questions, several)
      }
      yield* Output.print({ questions, deferred: all.length - questions.length }, ({ deferred }) =>
        lines(
          describeQuestions(questions, several),
          deferred > 0 && `${plural(deferred, "deferred question")}: loopx gate list`,
        ),
      )
    }).pipe(Effect.provide(Project.layerStore())),
})
