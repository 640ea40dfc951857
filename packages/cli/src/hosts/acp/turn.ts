/** One turn over the Agent Client Protocol: a new process, a new session, and prompts until the agent is done. */
import * as Acp from "@agentclientprotocol/sdk/unstable"
import { type EndEvent, type Fault, type HostEvent, ProcessHost, type TurnRequest } from "@loopx/core"
import { readSettings } from "@loopx/guard"
import { type Cause, Clock, Deferred, Effect, Fiber, Latch, Predicate, Queue, Schedule, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { asText, field } from "../../hook/payload.ts"
import { guardVariables } from "../../shell/environment.ts"
import type { Agent, Records } from "./agent.ts"
import { type Conversation, converse } from "./conversation.ts"

const failed = (detail: string): EndEvent => ({ type: "end", outcome: "failed", detail })

/** The SDK checks each message itself. */
const isMessage = (line: unknown): line is Acp.AnyMessage => Predicate.hasProperty(line, "jsonrpc")

/** The protocol's code for a missing sign-in. Gemini CLI passes an HTTP status on as the code. */
const signInRequired = -32_000

const failureOf = (error: unknown, records?: Records): EndEvent => {
  const [code, data] = [Number(field(error, "code")), field(error, "data")]
  const words = [field(error, "message") ?? error, field(data, "details") ?? (Predicate.isString(data) ? data : "")]
  return ProcessHost.modelFailure(
    words
      .map(asText)
      .join(" ")
      .replace(/^Internal error:? ?(?=\S)/, ""),
    {
      cause: code === signInRequired ? "sign_in" : undefined,
      status: code >= 400 && code < 600 ? code : records?.status?.(),
    },
  )
}

/** Every way to end but the normal one is this effect's failure. */
const talk = Effect.fnUntraced(function* (
  peer: Acp.ClientContext,
  agent: Agent,
  { prompt, cwd, model }: Pick<TurnRequest, "prompt" | "cwd" | "model">,
  conversation: Conversation,
  interrupted: Latch.Latch,
): Effect.fn.Return<EndEvent, EndEvent> {
  const ask = <A>(request: () => Promise<A>, records?: Records): Effect.Effect<A, EndEvent> =>
    Effect.tryPromise({ try: request, catch: (error) => failureOf(error, records) })

  yield* ask(() => peer.request("initialize", { protocolVersion: Acp.PROTOCOL_VERSION, clientCapabilities: {} }))
  const { sessionId, configOptions } = yield* ask(() => peer.request("session/new", { cwd, mcpServers: [] }))
  const open = agent.records
  const records = open && (yield* Effect.promise(() => open(sessionId)))
  if (records !== undefined) conversation.useRecords(records)
  if (model !== undefined) {
    const configId = configOptions?.find(({ category }) => category === "model")?.id
    const refused = (words: string): EndEvent => ProcessHost.modelFailure(words, { cause: "model" })
    if (configId === undefined) return refused(`${agent.name} offers no choice of model. Name it in --command instead.`)
    yield* Effect.mapError(
      ask(() => peer.request("session/set_config_option", { sessionId, configId, value: model })),
      ({ detail }) => refused(detail),
    )
  }

  const cancel = interrupted.await.pipe(
    Effect.andThen(Effect.suspend(() => (conversation.isEnding() ? Effect.sleep("10 seconds") : Effect.void))),
    Effect.andThen(ask(() => peer.notify("session/cancel", { sessionId }))),
    Effect.andThen(Effect.sleep("15 seconds")),
    Effect.andThen(Effect.fail(failed(`${agent.name} did not stop when it was asked to.`))),
  )
  for (let text = prompt; ;) {
    const prompted = ask(() => peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }), records)
    const answer = yield* Effect.result(Effect.raceFirst(prompted, cancel))
    const cut = conversation.onAnswer(answer._tag === "Success" ? answer.success.usage : undefined)
    if (cut !== undefined && !("say" in cut)) return cut
    const { stopReason } = yield* Effect.fromResult(answer)
    if (cut === undefined)
      return stopReason === "end_turn" ? ProcessHost.completed : failed(`${agent.name} stopped early: ${stopReason}.`)
    yield* interrupted.close
    text = cut.say
  }
})

export const turn = (
  agent: Agent,
  request: TurnRequest,
  fullAccess: boolean,
): Stream.Stream<HostEvent, Fault, ChildProcessSpawner.ChildProcessSpawner> =>
  Effect.gen(function* () {
    const { cwd, stop = Effect.never } = request
    const { model, ...program } = agent.launch(request)
    const events = yield* Queue.unbounded<HostEvent, Fault | Cause.Done>()
    const input = yield* Queue.unbounded<string>()
    const [interrupted, over] = [yield* Latch.make(), yield* Deferred.make<void>()]
    const emit = (more: ReadonlyArray<HostEvent>): void => void Queue.offerAllUnsafe(events, more)
    const { settings } = readSettings(yield* guardVariables)
    const conversation = converse({
      agent,
      cwd,
      fullAccess,
      settings,
      emit,
      onInterruption: () => interrupted.openUnsafe(),
    })

    let received: ReadableStreamDefaultController<Acp.AnyMessage> | undefined
    const connection = Acp.client({ name: "loopx" })
      .onNotification("session/update", ({ params }) => conversation.onUpdate(params.update))
      .onRequest("session/request_permission", ({ params }) => conversation.onPermission(params))
      .connect({
        readable: new ReadableStream({
          start: (controller) => void (received = controller),
          cancel: () => void (received = undefined),
        }),
        writable: new WritableStream({
          write: (message) => void Queue.offerUnsafe(input, `${JSON.stringify(message)}\n`),
        }),
      })
    yield* Effect.addFinalizer(() => Effect.sync(() => connection.close()))
    const reader: ProcessHost.Reader = {
      end: () => undefined,
      read: (line) => {
        if (!isMessage(line)) return undefined
        received?.enqueue(line)
        return []
      },
    }

    const env = { ...program.env, ...request.env }
    const options = { ...program, cwd, env, stdin: Stream.fromQueue(input), stop: Deferred.await(over) }
    const running = yield* ProcessHost.turn(agent.name, options, () => reader).pipe(
      Stream.runFold(
        () => ProcessHost.completed,
        (end, event) => {
          if (event.type === "end") return event
          if (event.type === "log") conversation.onLog(event.text)
          emit([event])
          return end
        },
      ),
      Effect.forkScoped,
    )
    const tick = Effect.map(Clock.currentTimeMillis, conversation.onTick)
    yield* Effect.forkScoped(Effect.repeat(tick, Schedule.spaced("500 millis")))

    // A cancelled prompt may still bring its usage.
    const stopped = failed("The turn was stopped.")
    const stopping = stop.pipe(
      Effect.andThen(Effect.sync(() => conversation.interrupt(stopped))),
      Effect.andThen(Effect.delay(Effect.succeed(stopped), "2 seconds")),
    )
    const talking = Effect.catch(
      talk(connection.agent, agent, { ...request, model }, conversation, interrupted),
      Effect.succeed,
    )
    yield* Effect.gen(function* () {
      const end = yield* Effect.raceAllFirst([talking, stopping, Fiber.join(running)])
      yield* Deferred.succeed(over, undefined)
      yield* Fiber.join(running)
      conversation.onAnswer(undefined)
      yield* tick
      emit([end])
    }).pipe(Queue.into(events), Effect.forkScoped)
    return Stream.fromQueue(events)
  }).pipe(Stream.unwrap)
