/** Moving over from the Python LoopX. The work is loaded on first use, so that no other command pays for it. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import type { Request } from "../../store/Store.ts"
import type { Report } from "./Import.ts"
import type { Folders, Source } from "./Source.ts"

export type { Folders, Report }

/** Reads the files first, and gives the request that stores them. So a wrong folder makes no store. */
export const prepare = Effect.fnUntraced(function* (folders: Folders): Effect.fn.Return<Request<Report>, InvalidInput> {
  const { load } = yield* Effect.promise(() => import("./Source.ts"))
  const { run } = yield* Effect.promise(() => import("./Import.ts"))
  const source: Source = yield* load(folders)
  return run(source)
})
