/** Layers that run the whole control plane in memory, with no model, shell, git or waiting. */
import { Effect, Layer } from "effect"
import { TestClock } from "effect/testing"
import type { AgentHost, Fault } from "@loopx/core"
import * as Registry from "../store/Registry.ts"
import * as Sqlite from "../store/Sqlite.ts"
import type { Store } from "../store/Store.ts"
import * as TranscriptStorage from "../store/TranscriptStorage.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { type Files, type WorkspaceOptions, layerWorkspace } from "./MemoryWorkspace.ts"
import { type CheckScript, layerChecker } from "./ScriptedChecker.ts"
import { type AgentScript, type HostCalls, layerHost } from "./ScriptedHost.ts"

export { type Commit, Files, type FilesService, type WorkspaceOptions, layerWorkspace } from "./MemoryWorkspace.ts"
export { type CheckAnswer, type CheckScript, layerChecker } from "./ScriptedChecker.ts"
export {
  type AgentScript,
  type HostCall,
  HostCalls,
  type ScriptedTurn,
  type ScriptServices,
  layerHost,
} from "./ScriptedHost.ts"
export type { Edits, Tree } from "./Trees.ts"

/** Effect's `TestClock`, set to the start of 2030. It moves only by `TestClock.adjust`. */
export const layerClock: Layer.Layer<TestClock.TestClock> = Layer.provideMerge(
  Layer.effectDiscard(Effect.suspend(() => TestClock.setTime(Date.UTC(2030, 0, 1)))),
  TestClock.layer(),
)

/** The real store, on a SQLite database in memory. */
export const layerStore: Layer.Layer<Store, Fault> = Sqlite.layerMemory

/** The global registry, for this layer alone. */
export const layerRegistry: Layer.Layer<Registry.Registry> = Registry.layerMemory

/** The agent, the checks and the files of a test. */
export interface Options extends WorkspaceOptions {
  readonly agent?: AgentScript | undefined
  readonly checks?: CheckScript | undefined
}

/** Everything that `layer` provides. */
export type Services =
  | Store
  | Registry.Registry
  | Workspace
  | Checker
  | AgentHost
  | Files
  | HostCalls
  | TestClock.TestClock

/** All of the layers in this module. */
export const layer = (options: Options = {}): Layer.Layer<Services, Fault> =>
  layerHost(options.agent).pipe(
    Layer.provideMerge(layerChecker(options.checks)),
    Layer.provideMerge([layerWorkspace(options), layerStore, layerRegistry, TranscriptStorage.layerMemory]),
    Layer.provideMerge(layerClock),
  )
