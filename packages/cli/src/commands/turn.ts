import { Project, Turns } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect, Struct } from "effect"
import { Flag } from "effect/cli"
import { lines, moment } from "../control/words.ts"
import { workerFlags, turnOptionsOf } from "../run/flags.ts"
import { settledLines } from "../run/lines.ts"
import { command, group, optional } from "../shell/command.ts"
import { variable } from "../shell/environment.ts"
import { type FlagOrWord, flagOrWord, required, spelledFlag, textFlag } from "../shell/flags.ts"
import { callerFlags, withGoal, withWorkspace } from "../shell/project.ts"

const begin = command("begin", {
  description: "Begin a turn if the quota calls for one, and print its prompt. It exits 0 value way.",
  examples: ["loopx turn begin --format json"],
  flags: { ...workerFlags, ...callerFlags },
  run: (input) =>
    withWorkspace(input, (caller) =>
      Effect.gen(function* () {
        const begun = yield* Turns.begin(caller, turnOptionsOf(input))
        const { should_run } = begun.verdict
        if (begun.turn === null) return { should_run, turn_id: null, ...begun }
        const env = { ...begun.env, LOOPX_STATE_DIR: (yield* Project.locate()).stateDir }
        return { should_run, turn_id: begun.turn.turn_id, ...Struct.omit(begun, ["caller"]), env }
      }),
    ),
  text: (begun) =>
    begun.turn === null
      ? lines(`No turn. ${begun.verdict.reason}`, begun.verdict.next_command && `Next: ${begun.verdict.next_command}`)
      : lines(
          `Began ${begun.turn.turn_id} in ${begun.cwd}. Run the agent with these variables, then \`loopx turn settle ${begun.turn.turn_id}\`.`,
          ...Object.entries(begun.env).map(([name, value]) => `  ${name}=${value}`),
          `\n${begun.prompt}`,
        ),
})

const turnFlags = {
  turnId: flagOrWord("turn-id", "ID", "The turn (default: LOOPX_TURN_ID)"),
  usage: {
    input_tokens: spelledFlag("input-tokens", "N", Spelling.count, "The whole turn's input tokens so far"),
    cache_read_tokens: spelledFlag("cache-read-tokens", "N", Spelling.count, "How many of them were read from cache"),
    output_tokens: spelledFlag("output-tokens", "N", Spelling.count, "Its output tokens"),
    cost_usd: spelledFlag("cost-usd", "X", Spelling.money, "Its cost"),
  },
  ...callerFlags,
}

const turnIdOf = (value: FlagOrWord): ReturnType<typeof required> =>
  Effect.flatMap(variable("LOOPX_TURN_ID"), (own) =>
    required(value, "Give the id that `loopx turn begin` printed.", own),
  )

const renew = command("renew", {
  description: "Keep a long turn's lease, note what it has used, and learn whether a cap is reached.",
  examples: ["loopx turn renew turn_004 --cost-usd 0.42"],
  flags: turnFlags,
  run: (input) =>
    Effect.gen(function* () {
      const [turnId, usage] = [yield* turnIdOf(input.turnId), yield* Effect.all(input.usage)]
      return yield* withGoal(input, (caller) => Turns.renew(caller, turnId, usage))
    }),
  text: ({ cap_reached, expires_at, stopped }) =>
    stopped
      ? "The owner has stopped the turn. Stop the agent, and settle."
      : cap_reached
        ? `The cap on ${cap_reached} is reached. Stop the agent, and settle with --ending over_budget.`
        : `The lease lasts until ${moment(expires_at)}.`,
})

const settle = command("settle", {
  description: "Validate a turn and settle it. Settling it again changes nothing. It exits 0 whatever the outcome.",
  examples: ["loopx turn settle turn_004 --input-tokens 52000 --output-tokens 1800 --cost-usd 0.42"],
  flags: {
    ending: optional(
      Flag.Literals("ending", [
        "completed",
        "failed",
        "looped",
        "timed_out",
        "over_budget",
        "interrupted",
        "auth_failed",
        "unavailable",
      ]),
      "How the agent stopped (default: completed)",
    ),
    detail: textFlag("detail", "TEXT", "The cause of any other ending"),
    ...turnFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const [turnId, usage] = [yield* turnIdOf(input.turnId), yield* Effect.all(input.usage)]
      return yield* withWorkspace(input, (caller) =>
        Turns.settle(caller, turnId, { ending: input.ending, detail: input.detail, usage }),
      )
    }),
  text: (turn) => `${turn.turn_id} ${settledLines(turn)}`,
})

export default group("turn", "Take single turns, for a harness that runs its own agent.", [begin, renew, settle])
