import { dirname } from "node:path"
import { guardHostLayer } from "@loopx/guard"
import { Gates, Landing, Project, Runner, Turns } from "@loopx/interpreter"
import { ConfigProvider, Effect, Layer } from "effect"
import { describeLanding } from "../control/branches.ts"
import { lines } from "../control/words.ts"
import { layerAgent } from "../demo/agent.ts"
import { commitAsOwner, makeRepository, question, start } from "../demo/project.ts"
import { layerReviewer } from "../demo/reviewer.ts"
import { dashboardFlags } from "../http/flags.ts"
import { closingOf, seconds } from "../run/lines.ts"
import { progress } from "../run/progress.ts"
import * as Output from "../shell/Output.ts"
import { command, toggle } from "../shell/command.ts"

const introduction = (folder: string): string => `A small repository with a plan of four todos is in ${folder}.
The agent and its reviewer are SCRIPTED: there is no model, and their costs are made up. The checks, git, the guard and the store are real.
One todo waits for the owner: "${question}"

$ loopx start PLAN.md --independent`

export default command("demo", {
  description:
    "Watch loopx take a scripted agent through a small plan, from start to land. It takes some seconds, needs no key, and works in a temporary folder.",
  examples: ["loopx demo", "loopx demo --dashboard"],
  flags: {
    dashboard: toggle("dashboard", "Open the dashboard, and answer the demo's question there"),
    ...dashboardFlags,
  },
  run: ({ dashboard, port, noOpen }) =>
    Effect.gen(function* () {
      const began = Date.now()
      const folder = yield* makeRepository
      const { say, show } = yield* progress(true)
      const host = Layer.provide(guardHostLayer(), layerAgent(process.stdout.isTTY ? 400 : 0))
      const story = Effect.gen(function* () {
        const { owner, gateId } = yield* start(folder)
        const work = Runner.run({ ...owner, untilIdle: true, onEvent: show })
        yield* say(introduction(folder))
        yield* say(`\n${closingOf(yield* work)}`)
        yield* commitAsOwner(folder)
        yield* say(
          "\nThe agent works in a worktree of its own. Meanwhile, the owner has committed a README in their folder.",
        )
        if (dashboard) {
          const { serve } = yield* Effect.promise(() => import("../http/server.ts"))
          const serving = yield* serve({ cwd: folder, port, open: !noOpen })
          yield* Output.print(
            { folder, scripted: true, goal_id: owner.goalId, ...serving },
            ({ url }) =>
              `\nAnswer the question in the dashboard, and the run wakes up. Ctrl-C ends the demo.\n${url}\n`,
          )
          yield* say(closingOf(yield* Runner.run({ ...owner, onEvent: show })))
          return yield* Effect.never
        }
        yield* say(`\n$ loopx gate approve ${gateId}`)
        yield* Gates.approve(owner, gateId)
        const last = yield* work
        yield* say(closingOf(last))
        yield* say(`\n$ loopx land\n${Landing.plainText(yield* Landing.summary(owner))}`)
        const landed = yield* Landing.merge(owner)
        yield* say(`\n$ loopx land --merge\n${describeLanding(landed)}`)
        yield* say(`\nThe demo took ${seconds(Date.now() - began)}.`)
        return {
          folder,
          scripted: true,
          goal_id: owner.goalId,
          stopped: last.stopped,
          landed,
          turns: (yield* Turns.list(owner)).toReversed(),
        }
      })
      return yield* story.pipe(
        Effect.provide(
          Layer.provideMerge(Layer.merge(host, layerReviewer), Project.layer({ cwd: folder, create: true })),
        ),
        // The variables that name the user's own store must not lead the demo there.
        Effect.provideService(
          ConfigProvider.ConfigProvider,
          ConfigProvider.fromUnknown({ LOOPX_HOME: dirname(folder) }),
        ),
      )
    }),
  text: ({ folder }) =>
    lines(
      "\nLook around:",
      `  cd ${folder} && git log --oneline && loopx log`,
      "\nRun a real agent in a repository of your own:",
      "  loopx start PLAN.md",
      "  loopx land",
    ),
})
