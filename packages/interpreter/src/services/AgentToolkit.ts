/** The agent's tools as a set: for `effect/ai`, and in their plain form. */
import { Effect } from "effect"
import * as Toolkit from "effect/ai/Toolkit"
import type { LoopxError } from "@loopx/core"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import * as Tools from "./AgentTools.ts"
import type { Definition, Tool } from "./Tool.ts"

const tools = [
  Tools.next,
  Tools.listTodos,
  Tools.addTodo,
  Tools.completeTodo,
  Tools.blockTodo,
  Tools.addEvidence,
  Tools.askOwner,
  Tools.reportProgress,
  Tools.addNote,
  Tools.reportMonitor,
  Tools.refreshState,
] as const

/** The tools in their plain form, for a host that is not built on `effect/ai`. */
export const all: ReadonlyArray<Tool> = tools

/** The name of one of the tools. */
export type Name =
  | "loopx_next"
  | "loopx_list_todos"
  | "loopx_add_todo"
  | "loopx_complete_todo"
  | "loopx_block_todo"
  | "loopx_add_evidence"
  | "loopx_ask_owner"
  | "loopx_report_progress"
  | "loopx_note"
  | "loopx_report_monitor"
  | "loopx_refresh_state"

/** The tools for `effect/ai`. `Toolkit.merge` adds your own. */
export const toolkit: Toolkit.Toolkit<{ readonly [Each in Name]: Definition<Each> }> = Toolkit.make(
  ...tools.map(({ definition }) => definition),
)

/** What the toolkit does for the caller's agent: give it to `toolkit.toLayer`. In a turn, the caller is the request's. */
export const handlers = Effect.fnUntraced(function* (
  caller: Caller,
): Effect.fn.Return<Toolkit.HandlersFrom<typeof toolkit.tools>, LoopxError, Store | Workspace | Checker> {
  const agent = yield* Tools.asAgent(caller)
  const services = yield* Effect.context<Store | Workspace | Checker>()
  const handlerOf = (tool: Tool) => (input: unknown) =>
    tool.call(agent, input).pipe(
      Effect.mapError((error) => error.message),
      Effect.provideContext(services),
    )
  return {
    loopx_next: handlerOf(Tools.next),
    loopx_list_todos: handlerOf(Tools.listTodos),
    loopx_add_todo: handlerOf(Tools.addTodo),
    loopx_complete_todo: handlerOf(Tools.completeTodo),
    loopx_block_todo: handlerOf(Tools.blockTodo),
    loopx_add_evidence: handlerOf(Tools.addEvidence),
    loopx_ask_owner: handlerOf(Tools.askOwner),
    loopx_report_progress: handlerOf(Tools.reportProgress),
    loopx_note: handlerOf(Tools.addNote),
    loopx_report_monitor: handlerOf(Tools.reportMonitor),
    loopx_refresh_state: handlerOf(Tools.refreshState),
  }
})
