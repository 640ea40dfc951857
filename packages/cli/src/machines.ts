import type { Machine } from "@loopx/core"
import { machines as guard } from "@loopx/guard"
import { machine as release } from "@loopx/guard/release"
import { Machines } from "@loopx/interpreter"

/** Every machine that loopx runs. */
export const machines: ReadonlyArray<Machine.Description> = [...guard, release, ...Object.values(Machines)]
