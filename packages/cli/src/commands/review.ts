import { type Review, Reviews } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { type LoopxCommand, command, group, repeated } from "../shell/command.ts"
import { variable } from "../shell/environment.ts"
import { withGoal } from "../shell/project.ts"

const verdictCommand = (
  name: string,
  verdict: Exclude<Review["verdict"], "none">,
  help: { readonly description: string; readonly finding: string; readonly example: string },
): LoopxCommand =>
  command(name, {
    description: help.description,
    examples: [help.example],
    flags: { findings: repeated(Flag.withMetavar(Flag.String("finding"), "TEXT"), `${help.finding} (repeatable)`) },
    run: ({ findings }) =>
      Effect.gen(function* () {
        const key = (yield* variable("LOOPX_ROLE")) === "reviewer" ? yield* variable("LOOPX_REVIEW_KEY") : undefined
        return yield* withGoal({}, (caller) => Reviews.give(caller, key ?? "", verdict, findings))
      }),
    text: () => `The change is ${verdict}. End your reply now.`,
  })

export default group("review", "Give the verdict on a change, as the reviewer that loopx has started.", [
  verdictCommand("approve", "approved", {
    description: "Say that all of the todo is done, honestly, and that nothing else was harmed.",
    finding: "A remark for the owner",
    example: "loopx review approve",
  }),
  verdictCommand("reject", "rejected", {
    description: "Send the change back. The findings go into the next attempt's prompt.",
    finding: "What is wrong, and where",
    example: 'loopx review reject --finding "export() in src/csv.js does not quote commas"',
  }),
])
