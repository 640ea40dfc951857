/** The host that makes any shell command an agent. */
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import {
  AgentHost,
  type EndEvent,
  type Fault,
  type HostEvent,
  InvalidInput,
  ProcessHost,
  Subprocess,
  Text,
  Trace,
} from "@loopx/core"
import { Effect, Layer, Option, Predicate, Schema } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { answerOf } from "../shell/program.ts"

const decode = Schema.decodeUnknownOption(Trace.Event)

const usageFields = ["input_tokens", "cache_read_tokens", "output_tokens", "cost_usd"] as const

const endOf = (code: number, complaints: string): EndEvent => {
  if (code === 0) return ProcessHost.completed
  const detail = `The agent exited with status ${code}.${complaints && ` It said: ${complaints}`}`
  // EX_TEMPFAIL and EX_NOPERM of sysexits.h. The words may add the cause, and when a limit ends.
  const outcome = code === 75 ? "unavailable" : code === 77 ? "auth_failed" : "failed"
  const said = ProcessHost.modelFailure(complaints)
  return said.outcome === outcome ? { ...said, detail } : { type: "end", outcome, detail }
}

const makeReader = (): ProcessHost.Reader => {
  const amounts = ProcessHost.amounts()
  let warned = false
  const usageOf = (record: object): ReadonlyArray<HostEvent> => {
    const given = usageFields.filter((field) => field in record)
    const values = Object.fromEntries(given.map((field) => [field, amounts.read(record, field)]))
    if (given.length > 0) return [{ type: "usage", ...values }, ...amounts.warnings()]
    if (warned) return []
    warned = true
    return [{ type: "log", level: "warning", text: `A usage line has none of ${usageFields.join(", ")}.` }]
  }
  return {
    end: endOf,
    read: (record) =>
      Predicate.hasProperty(record, "type") && record.type === "usage"
        ? usageOf(record)
        : Option.getOrUndefined(Option.map(decode(record), (event) => [event])),
  }
}

/** Only a plain first word is looked up: anything else takes running the command to find out. */
const programOf = (command: string): string | undefined => /^\s*([\w./+-]+)(?:\s+(?![\s(])|\s*$)/.exec(command)?.[1]

/** A script that is not committed is missing from a worktree, so the one in the project folder runs there. */
export const reachable = (command: string, workspace: string, cwd: string): string => {
  const program = programOf(command)
  if (!program?.includes("/") || existsSync(resolve(cwd, program))) return command
  return command.replace(program, () => Text.shellQuote(resolve(workspace, program)))
}

/** Refuses a command that the shell cannot read, or whose program is not there. */
export const checkCommand = Effect.fnUntraced(function* (
  command: string,
  cwd: string,
): Effect.fn.Return<void, InvalidInput | Fault, ChildProcessSpawner.ChildProcessSpawner> {
  const program = programOf(command) ?? "loopx"
  const lookUp = program.includes("/") ? 'test -f "$2" && test -x "$2"' : '[ "$2" = loopx ] || command -v -- "$2"'
  const script = `/bin/sh -n -c "$1" || exit 2; ${lookUp} || exit 1`
  const { code, stderr } = yield* answerOf({ command: "/bin/sh", args: ["-c", script, "sh", command, program], cwd })
  if (code === 0) return
  if (code !== 1) {
    return yield* new InvalidInput({
      code: "bad_command",
      problem: `The shell cannot read --command: ${Text.oneLine(stderr.join(" "), 200)}.`,
      hint: "Check its quotes and brackets.",
    })
  }
  return yield* new InvalidInput({
    code: "host_missing",
    problem: `The program ${program} of --command was not found, or is not executable.`,
    hint: `Put it on the PATH, or give its path from ${cwd}.`,
  })
})

export const layer = (
  command: string,
  workspace: string,
): Layer.Layer<AgentHost, never, ChildProcessSpawner.ChildProcessSpawner> =>
  ProcessHost.layer({
    name: "exec",
    reportsCost: true,
    reportsActivity: false,
    preflight: checkCommand(command, workspace),
    run: ({ prompt, cwd, env, stop, model }) =>
      ProcessHost.turn(
        "exec",
        {
          ...Subprocess.shell(reachable(command, workspace, cwd)),
          cwd,
          env: model === undefined ? env : { ...env, LOOPX_MODEL: model },
          stdin: prompt,
          stop,
        },
        makeReader,
      ),
  })
