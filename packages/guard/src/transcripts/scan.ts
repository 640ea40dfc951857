/** Replays a transcript through the guard, to see where it would have stepped in. */
import type { InvalidInput } from "@loopx/core"
import { Effect } from "effect"
import type { Intervention } from "../interventions.ts"
import { createReplay } from "../replay.ts"
import type { Settings } from "../settings.ts"
import { type Loop, trackLoops } from "./loops.ts"
import { read, type Summary } from "./read.ts"

/** What the guard found in one transcript. */
export interface Scan extends Summary {
  readonly calls: number
  /** An estimate for all of the model's replies, made in the same way as a loop's. */
  readonly tokens: number
  readonly interventions: ReadonlyArray<Pick<Intervention, "kind" | "signal"> & { readonly line: number }>
  readonly loops: ReadonlyArray<Loop>
}

/** Each conversation in a file has a guard of its own. Beyond this many, the one idle for longest is forgotten. */
const liveThreads = 64

/** Reads a transcript of any known format, and says where the guard would have stepped in. */
export const scan = Effect.fnUntraced(function* (
  bytes: AsyncIterable<Uint8Array>,
  name: string,
  settings: Partial<Settings> = {},
): Effect.fn.Return<Scan, InvalidInput> {
  const interventions: Array<Scan["interventions"][number]> = []
  const loops: Array<Loop> = []
  const faults = new Set<string>()
  const watch = () => ({ replay: createReplay(settings, (fault) => faults.add(fault)), track: trackLoops(loops) })
  const threads = new Map<string, ReturnType<typeof watch>>()
  let calls = 0
  let tokens = 0

  const summary = yield* read(bytes, name, (entry) => {
    const { line, event } = entry
    const thread = threads.get(entry.thread) ?? watch()
    threads.delete(entry.thread)
    threads.set(entry.thread, thread)
    if (threads.size > liveThreads) threads.delete(threads.keys().next().value ?? "")

    const intervention = event.type === "usage" ? undefined : thread.replay.push(event)
    if (intervention) interventions.push({ line, kind: intervention.kind, signal: intervention.signal })
    if (event.type === "call") calls++
    tokens += thread.track(entry, intervention)
  })
  return { ...summary, notes: [...summary.notes, ...faults], calls, tokens, interventions, loops }
})
