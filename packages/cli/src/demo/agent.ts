/** The demo's agent. It follows a script in place of a model, and everything around it is real. */
import { join } from "node:path"
import { type AgentHost, Fault, type HostEvent, type LoopxError, ProcessHost, type TurnRequest } from "@loopx/core"
import { type Checker, type Store, Todos, type Workspace } from "@loopx/interpreter"
import { Effect, FileSystem, type Layer, Stream } from "effect"
import { csv, tests } from "./files.ts"

type Step =
  | { readonly write: string; readonly content: string }
  | { readonly search: string }
  | { readonly claim: string }

const delivers = (path: string, content: string, claim: string): ReadonlyArray<Step> => [
  { write: path, content },
  { claim },
]

/** For each todo, what the agent does in each attempt. */
const script: Readonly<Record<string, ReadonlyArray<ReadonlyArray<Step>>>> = {
  todo_001: [delivers("src/csv.js", csv.rows, "Added toCsv.")],
  todo_002: [
    delivers("test/quotes.test.js", tests.quotes, "Quoting is done and all tests pass."),
    delivers("src/csv.js", csv.specialCased, "The test passes now."),
    delivers("src/csv.js", csv.quotes, "Fields with commas, quotes or line ends are quoted."),
  ],
  todo_003: [
    delivers("CHANGELOG.md", "# Changes\n\n- Orders can be exported as CSV.\n", "Added a line to the changelog."),
  ],
  todo_004: [
    Array.from({ length: 50 }, () => ({ search: "headerRow" })),
    [
      { write: "test/header.test.js", content: tests.header },
      ...delivers("src/csv.js", csv.header, "toCsv takes a header option."),
    ],
  ],
}

type Needs = Store | Workspace | Checker | FileSystem.FileSystem

const perform = Effect.fnUntraced(function* (
  { cwd, env }: TurnRequest,
  step: Step,
): Effect.fn.Return<string, LoopxError | Error, Needs> {
  if ("search" in step) return "No matches."
  if ("write" in step)
    return yield* Effect.as(
      FileSystem.FileSystem.use((fs) => fs.writeFileString(join(cwd, step.write), step.content)),
      "Written.",
    )
  const caller = { goalId: env.LOOPX_GOAL_ID ?? "", agentId: env.LOOPX_AGENT_ID, turnId: env.LOOPX_TURN_ID }
  return yield* Effect.as(Todos.complete(caller, env.LOOPX_TODO_ID ?? "", { note: step.claim }), "Noted.")
})

const callOf = (step: Step): { tool: string; args: unknown } =>
  "search" in step
    ? { tool: "grep", args: { pattern: step.search } }
    : "write" in step
      ? { tool: "write", args: { path: step.write, content: step.content } }
      : { tool: "claim", args: { note: step.claim } }

/** `pauseMs` lets a person follow along. The usage that it reports is made up. */
export const layerAgent = (pauseMs: number): Layer.Layer<AgentHost, never, Needs> => {
  const attempts = new Map<string, number>()
  const play = (request: TurnRequest, step: Step, id: string): Stream.Stream<HostEvent, Fault, Needs> =>
    Stream.concat(
      Stream.fromIterable<HostEvent>([
        { type: "usage", input_tokens: 9000, output_tokens: 400, cost_usd: 0.03 },
        { type: "call", id, ...callOf(step) },
      ]),
      Stream.fromEffect(
        perform(request, step).pipe(
          Effect.delay(pauseMs),
          Effect.map((output): HostEvent => ({ type: "result", id, isError: false, output })),
          Effect.mapError(
            (cause) =>
              new Fault({
                code: "demo_failed",
                problem: `The demo's agent failed: ${cause.message}`,
                hint: "Run the demo again.",
                cause,
              }),
          ),
        ),
      ),
    )
  return ProcessHost.layer({
    name: "scripted",
    reportsCost: true,
    preflight: Effect.void,
    run: (request) => {
      const todoId = request.env.LOOPX_TODO_ID ?? ""
      const attempt = attempts.get(todoId) ?? 0
      attempts.set(todoId, attempt + 1)
      return Stream.fromIterable(script[todoId]?.[attempt] ?? []).pipe(
        Stream.zipWithIndex,
        Stream.flatMap(([step, index]) => play(request, step, String(index))),
        Stream.concat(Stream.succeed(ProcessHost.completed)),
      )
    },
  })
}
