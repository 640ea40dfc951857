/** The tables with their schemas, for listing, drawing and exploring. */
import type { Machine } from "@loopx/core"
import { acknowledgement } from "./ack.ts"
import { enablement } from "./enablement.ts"
import { failureStreak } from "./failure.ts"
import { textLadder } from "./ladder.ts"
import { signatureBlock } from "./repeat.ts"
import * as Schemas from "./schemas.ts"
import { scriptWindows } from "./scripts.ts"
import { stall } from "./stall.ts"
import { promptWindow } from "./window.ts"

const complete = <T extends Machine.Types>(
  table: Machine.Runnable<T>,
  input: NoInfer<Machine.Machine<T>["input"]>,
  decision: NoInfer<Machine.Machine<T>["decision"]>,
): Machine.Machine<T> => ({ ...table, input, decision })

export const M1 = complete(promptWindow, Schemas.WindowInput, Schemas.WindowDecision)
export const M2 = complete(signatureBlock, Schemas.RepeatInput, Schemas.RepeatDecision)
export const M3 = complete(acknowledgement, Schemas.AckInput, Schemas.AckDecision)
export const M4 = complete(failureStreak, Schemas.FailureInput, Schemas.FailureDecision)
export const M5 = complete(textLadder, Schemas.LadderInput, Schemas.LadderDecision)
export const M6 = complete(scriptWindows, Schemas.ScriptInput, Schemas.ScriptDecision)
export const M7 = complete(enablement, Schemas.EnablementInput, Schemas.EnablementDecision)
export const Stall = complete(stall, Schemas.StallInput, Schemas.StallDecision)

/** The guard's tables, to list and draw. */
export const machines: ReadonlyArray<Machine.Description> = [M1, M2, M3, M4, M5, M6, M7, Stall]
