/** The host that makes any shell command an agent. */
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { AgentHost, type EndEvent, InvalidInput, ProcessHost, Subprocess, Text, Trace, UsageEvent } from "@loopx/core"
import { Effect, Layer, Option, Schema } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { answerOf } from "../shell/program.ts"

const decode = Schema.decodeUnknownOption(Schema.Union([...Trace.Event.members, UsageEvent]))

/** EX_TEMPFAIL and EX_NOPERM of sysexits.h. */
const notTheAgentsDoing: Readonly<Record<number, EndEvent["outcome"]>> = { 75: "unavailable", 77: "auth_failed" }

const reader: ProcessHost.Reader = {
  read: (record) => Option.getOrUndefined(Option.map(decode(record), (event) => [event])),
  end: (code, complaints) => {
    if (code === 0) return ProcessHost.completed
    const detail = `The agent exited with status ${code}.${complaints && ` It said: ${complaints}`}`
    return { type: "end", outcome: notTheAgentsDoing[code] ?? "failed", detail }
  },
}

/** Only a plain first word is looked up: anything else takes running the command to find out. */
const programOf = (command: string): string | undefined => /^\s*([\w./+-]+)(?:\s+(?![\s(])|\s*$)/.exec(command)?.[1]

/** A script that is not committed is missing from a worktree, so the one in the project folder runs there. */
const reachable = (command: string, workspace: string, cwd: string): string => {
  const program = programOf(command)
  if (!program?.includes("/") || existsSync(resolve(cwd, program))) return command
  return command.replace(program, () => Text.shellQuote(resolve(workspace, program)))
}

const preflight = Effect.fnUntraced(function* (command: string, cwd: string) {
  const ask = (script: string, ...args: ReadonlyArray<string>) =>
    answerOf({ command: "/bin/sh", args: ["-c", script, "sh", ...args], cwd })
  const syntax = yield* ask('exec /bin/sh -n -c "$1"', command)
  if (syntax.code !== 0) {
    return yield* new InvalidInput({
      code: "bad_command",
      problem: `The shell cannot read --command: ${Text.oneLine(syntax.stderr.join(" "), 200)}.`,
      hint: "Check its quotes and brackets.",
    })
  }
  const program = programOf(command)
  if (program === undefined || program === "loopx") return
  const lookUp = program.includes("/") ? 'test -f "$1" && test -x "$1"' : 'command -v -- "$1"'
  if ((yield* ask(lookUp, program)).code === 0) return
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
    preflight: preflight(command, workspace),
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
        () => reader,
      ),
  })
