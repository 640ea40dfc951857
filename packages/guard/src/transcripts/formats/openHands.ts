/** OpenHands' events: the actions and observations of version 0, and the `kind` events of its SDK. */
import { type Format, type Recorder, reportsFailure } from "../format.ts"
import { argumentsOf, type Fields, fields, list, number, outputOf, string, textOf } from "../json.ts"

/** Actions that the harness takes, and no model asked for. */
const housekeeping = /^(?:system|recall|change_agent_state|null|initialize|start|condensation_request|loop_recovery)$/
/** What the harness adds to an action's arguments. */
const annotations =
  /^(?:thought|blocking|hidden|is_static|keep_prompt|is_confirmed|confirmation_state|security_risk|impl_source|translated_ipython_code|kernel_init_code|include_extra|kind|summary)$/

const toolNames: Readonly<Record<string, string>> = { run: "execute_bash", run_ipython: "execute_ipython_cell" }

const ownArguments = (args: unknown, tool: string): Fields =>
  Object.fromEntries(
    Object.entries(fields(args)).filter(
      ([key, value]) => value !== null && (tool === "think" || !annotations.test(key)),
    ),
  )

const sdkEvent = (out: Recorder, event: Fields): boolean => {
  const id = string(event.tool_call_id)
  switch (event.kind) {
    case "MessageEvent": {
      const { content, reasoning_content } = fields(event.llm_message)
      if (event.source === "user") out.prompt(textOf(content))
      if (event.source === "agent") out.text(textOf(content), string(reasoning_content))
      return true
    }
    case "ActionEvent": {
      const tool = string(event.tool_name)
      const args = event.action ?? argumentsOf(fields(event.tool_call).arguments)
      out.text(textOf(event.thought), string(event.reasoning_content))
      out.call(id, tool, ownArguments(args, tool), string(event.llm_response_id) || undefined)
      return true
    }
    case "ObservationEvent": {
      const { content, output, is_error, exit_code } = fields(event.observation)
      out.result(id, outputOf(content ?? output), is_error === true || number(exit_code) > 0)
      return true
    }
    case "AgentErrorEvent":
    case "UserRejectObservation":
      out.result(id, string(event.error ?? event.rejection_reason), true)
      return true
    case "Condensation":
      out.compaction()
      return true
    default:
      return /Event$|^Condensation/.test(string(event.kind))
  }
}

export const openHands: Format = {
  name: "openhands",
  recognises: (event) =>
    (string(event.kind).endsWith("Event") && "source" in event) ||
    (typeof event.action === "string" && "args" in event) ||
    (typeof event.observation === "string" && "extras" in event),
  reader(out) {
    const waiting = new Set<string>()
    let actions = 0
    let reply = ""

    const action = (event: Fields, kind: string) => {
      const args = fields(event.args)
      if (kind === "message")
        return event.source === "user" ? out.prompt(string(args.content)) : out.text(string(args.content))
      if (kind === "condensation") return out.compaction()
      if (housekeeping.test(kind) || event.source === "user") return
      const id = string(event.id) || `action ${++actions}`
      const metadata = fields(event.tool_call_metadata)
      const response = fields(metadata.model_response)
      const batch = string(response.id) || id
      if (batch !== reply) out.usage(response.usage)
      reply = batch
      if (kind !== "think") out.text(string(args.thought))
      // The model's own call says more than the action that it was translated into.
      const asked = list(fields(list(response.choices)[0]?.message).tool_calls).find(
        (call) => call.id === metadata.tool_call_id,
      )
      const own = fields(asked?.function)
      const tool = string(own.name) || (Object.hasOwn(toolNames, kind) ? string(toolNames[kind]) : kind)
      out.call(id, tool, ownArguments(asked ? argumentsOf(own.arguments) : args, tool), batch)
      waiting.add(id)
    }

    const observation = (event: Fields) => {
      const id = string(event.cause) || `action ${actions}`
      if (!waiting.delete(id)) return
      const extras = fields(event.extras)
      const output = outputOf(event.content)
      const status = number(fields(extras.metadata).exit_code ?? extras.exit_code)
      out.result(id, output, event.observation === "error" || status > 0 || reportsFailure(output))
    }

    return {
      read(event) {
        if (typeof event.kind === "string") return sdkEvent(out, event)
        if (typeof event.action === "string") action(event, event.action)
        else if (typeof event.observation === "string") observation(event)
        else return false
        return true
      },
    }
  },
}
