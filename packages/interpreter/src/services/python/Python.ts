/** Moving over from the Python LoopX. The work is loaded on first use, so that no other command pays for it. */
import { Effect } from "effect"
import type { Request } from "../../store/Store.ts"
import type { PythonImported } from "./Import.ts"
import type { PythonFolders } from "./Source.ts"

export type { PythonFolders, PythonImported }

/** Brings in the goals of the Python LoopX. It changes none of their files, and a second import adds only what is new. */
export const importPython = (folders: PythonFolders): Request<PythonImported> =>
  Effect.gen(function* () {
    const { load } = yield* Effect.promise(() => import("./Source.ts"))
    const { run } = yield* Effect.promise(() => import("./Import.ts"))
    return yield* run(yield* load(folders))
  })
