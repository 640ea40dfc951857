/** Landing runs the agent's code, so it is confined as the goal's runs are. */
import type { LoopxError } from "@loopx/core"
import { type Caller, type Checker, Goals, Landing, type Store, Workspace } from "@loopx/interpreter"
import { Effect } from "effect"
import { sandboxLayer } from "../hosts/index.ts"
import type { Platform } from "../shell/platform.ts"
import { withSaved } from "./savedHost.ts"

export const mergeConfined = Effect.fnUntraced(function* (
  caller: Caller,
  options: Landing.Options = {},
): Effect.fn.Return<Landing.Merged, LoopxError, Store | Workspace | Checker | Platform> {
  const [{ goal }, { root }] = [yield* Goals.get(caller), yield* Workspace]
  return yield* Effect.provide(Landing.merge(caller, options), sandboxLayer(withSaved({}, goal.host), root))
})
