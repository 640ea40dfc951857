/** The port through which transcripts are kept. They are large and private, so they stay out of the store. */
import { Context, Effect, Layer } from "effect"
import type { Fault } from "@loopx/core"

/** Names a transcript. */
export interface Key {
  readonly goalId: string
  readonly turnId: string
}

/** Keeps text. It comes masked and bounded, in whole lines. */
export interface StorageService {
  /** Starts an empty transcript. This is also the time to drop old ones. */
  readonly start: (key: Key) => Effect.Effect<void, Fault>
  readonly append: (key: Key, lines: string) => Effect.Effect<void, Fault>
  /** The whole lines from `position` on, which is 0 or an earlier `next`. None where there is no such transcript. */
  readonly read: (key: Key, position: number) => Effect.Effect<{ readonly lines: string; readonly next: number }, Fault>
}

/** Where transcripts are kept. `Project.layer` provides files. By default none is kept. */
export const Storage: Context.Reference<StorageService | undefined> = Context.Reference(
  "@loopx/interpreter/TranscriptStorage",
  { defaultValue: (): StorageService | undefined => undefined },
)

const nameOf = ({ goalId, turnId }: Key): string => `${goalId}/${turnId}`

/** Keeps the latest 100 transcripts, for as long as the layer lives. */
export const layerMemory: Layer.Layer<never> = Layer.sync(Storage, (): StorageService => {
  const kept = new Map<string, string>()
  return {
    start: (key) =>
      Effect.sync(() => {
        kept.set(nameOf(key), "")
        for (const key of [...kept.keys()].slice(0, -100)) kept.delete(key)
      }),
    append: (key, lines) => Effect.sync(() => void kept.set(nameOf(key), (kept.get(nameOf(key)) ?? "") + lines)),
    read: (key, position) =>
      Effect.sync(() => {
        const all = kept.get(nameOf(key)) ?? ""
        return { lines: all.slice(position), next: all.length }
      }),
  }
})
