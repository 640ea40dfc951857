/** The host for a goal that names none: the one that is installed. */
import { InvalidInput } from "@loopx/core"
import { isOnPath } from "@loopx/interpreter/internal"
import { Effect, Stdio } from "effect"
import { Prompt } from "effect/cli"
import { type HostOptions, hostNames } from "../hosts/index.ts"
import * as Output from "../shell/Output.ts"
import type { Platform } from "../shell/platform.ts"

/** The hosts that are programs of their own name. The others run --command. */
const programs = hostNames.filter((name) => !["exec", "acp"].includes(name))

const unchosen = (installed: ReadonlyArray<string>): InvalidInput =>
  new InvalidInput({
    code: "host_needed",
    problem: `Several agents are installed: ${installed.join(", ")}.`,
    hint: `Choose one, as in --host ${installed[0]}.`,
  })

export const pickHost = Effect.fnUntraced(function* (
  given: HostOptions,
): Effect.fn.Return<HostOptions, InvalidInput, Platform> {
  if (given.host !== undefined || given.command !== undefined) return given
  const [first, ...others] = programs.filter(yield* isOnPath)
  if (first === undefined) {
    return yield* new InvalidInput({
      code: "no_host",
      problem: `No agent is installed: none of ${programs.join(", ")} is on the PATH.`,
      hint: "Install one (`loopx doctor` says how), or make any program the agent with --command CMD.",
    })
  }
  if (others.length === 0) return { ...given, host: first }
  const installed = [first, ...others]
  // Each host spends from another account, so this is never guessed.
  const { stdinIsTerminal, stdoutIsTerminal } = yield* Stdio.Stdio
  if (!(yield* stdinIsTerminal) || !(yield* stdoutIsTerminal) || (yield* Output.Format) === "json")
    return yield* unchosen(installed)
  const choices = installed.map((name) => ({ title: name, value: name }))
  const asked = Prompt.run(Prompt.Select({ message: "Which agent should do the work?", choices }))
  return { ...given, host: yield* Effect.mapError(asked, () => unchosen(installed)) }
})
