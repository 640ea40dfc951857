import { guardHostLayer } from "@loopx/guard"
import { Gates, Project, Runner, Turns } from "@loopx/interpreter"
import { ConfigProvider, Effect, Layer } from "effect"
import { lines } from "../control/words.ts"
import { layerAgent } from "../demo/agent.ts"
import { connect, makeRepository, question } from "../demo/project.ts"
import { dashboardFlags } from "../http/flags.ts"
import { closingOf, seconds } from "../run/lines.ts"
import { progress } from "../run/progress.ts"
import * as Output from "../shell/Output.ts"
import { command, toggle } from "../shell/command.ts"

const introduction = (
  folder: string,
): string => `A small repository with failing tests and a plan of four todos is in ${folder}.
The agent is SCRIPTED: there is no model, and its costs are made up. The checks, git, the guard and the store are real.
One todo waits for the owner: "${question}"`

export default command("demo", {
  description:
    "Watch loopx take a scripted agent through a small plan. It takes some seconds, needs no key, and works in a temporary folder.",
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
        const { owner, gateId } = yield* connect
        const work = Runner.run({ ...owner, untilIdle: true, onEvent: show })
        yield* say(introduction(folder))
        yield* say(`\n${closingOf(yield* work)}`)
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
        yield* say(`\nThe demo now answers as the owner would: loopx gate approve ${gateId}`)
        yield* Gates.approve(owner, gateId)
        const last = yield* work
        yield* say(`${closingOf(last)} The demo took ${seconds(Date.now() - began)}.`)
        return {
          folder,
          scripted: true,
          goal_id: owner.goalId,
          stopped: last.stopped,
          turns: (yield* Turns.list(owner)).toReversed(),
        }
      })
      return yield* story.pipe(
        Effect.provide(Layer.provideMerge(host, Project.layer({ cwd: folder, create: true }))),
        // The variables that name the user's own store must not lead the demo there.
        Effect.provideService(ConfigProvider.ConfigProvider, ConfigProvider.fromUnknown({})),
      )
    }),
  text: ({ folder }) =>
    lines(
      "\nLook around:",
      `  cd ${folder} && git log --oneline && loopx log`,
      "\nRun a real agent in a repository of your own:",
      '  loopx connect --objective "Ship CSV export" --validation-command "npm test"',
      "  loopx todo import PLAN.md",
      "  loopx run --host pi    # or claude, or codex",
    ),
})
