/** An assistant message, as it streams and once it is whole. */
import type { Trace } from "@loopx/core"
import { decide, type Pass } from "./decide.ts"
import { excerpt } from "./facts/arguments.ts"
import { feed, noFlow } from "./facts/flood.ts"
import { anyWords, compareMessage, plainWords, repeatedPassage } from "./facts/message.ts"
import { climb, countRepeated, type Finding, type Intervention, quote } from "./interventions.ts"
import { windowSize } from "./settings.ts"
import { blank } from "./state.ts"

const floodOf = (channel: string, passage: string): Finding => ({
  signal: "flood",
  what: `Your ${channel} keeps repeating ${passage ? quote(passage) : "blank space"}.`,
})

export const onDelta = (pass: Pass, { channel, text }: Trace.Delta): Intervention | undefined => {
  const { draft, settings } = pass
  if (settings.policy === "strict") return undefined
  const flow = feed(draft.stream[channel], text)
  if (flow.flood === null) {
    draft.stream = { ...draft.stream, [channel]: flow }
    return undefined
  }
  draft.stream = { ...blank.stream, flooded: true }
  return climb(pass, { _tag: "Flood", round: draft.round }, floodOf(channel, flow.flood))
}

const findFlood = (message: Trace.Text): Finding | undefined => {
  for (const channel of ["thinking", "text"] as const) {
    const { flood } = feed(noFlow, `${message[channel] ?? ""}\n`)
    if (flood !== null) return floodOf(channel, flood)
  }
  return undefined
}

/** A message is compared by this much of its start under `progress`, which has looked for floods in all of it. */
const comparedChars = 8192

const findRepeat = (pass: Pass, message: Trace.Text): Finding | undefined => {
  const { draft, settings } = pass
  const strict = settings.policy === "strict"
  const text = (strict ? message.text : message.text.slice(0, comparedChars)).trim().replace(/\s+/g, " ")
  if (text === "") return undefined
  const passage = strict ? repeatedPassage(text, settings.textRepeats) : undefined
  if (passage !== undefined)
    return { signal: "text_repeat", what: `Your message keeps repeating ${quote(excerpt(passage))}.` }

  const { texts, calls, results } = draft.window.memory
  // Under `progress`, messages with work between them are judged by that work.
  const lastWork = Math.max(draft.textsFrom, calls.at(-1)?.seq ?? 0, results.at(-1)?.seq ?? 0)
  const earlier = strict ? texts : texts.filter(({ seq }) => seq > lastWork)
  const { entry, equal, copies } = compareMessage(text, strict ? plainWords(text) : anyWords(text), earlier)
  const stamped = { ...entry, seq: ++draft.seq, at: message.at ?? 0 }
  decide(pass, "window", { _tag: "Text", entry: stamped, size: windowSize(settings) }, ["record"])
  // Likeness is softer evidence than equality, so `progress` wants more of it, above all for an abort, and uses it up.
  const soft = !strict && equal < settings.textRepeats
  const extra = !soft ? 0 : draft.ladder.state === "IDLE" ? 1 : 2 * settings.textRepeats
  if (copies < settings.textRepeats + extra) return undefined
  if (soft) draft.textsFrom = draft.seq
  return { signal: "text_repeat", what: `You have said much the same ${copies} times: ${quote(entry.excerpt)}.` }
}

export const onText = (pass: Pass, message: Trace.Text): Intervention | undefined => {
  const { draft, settings } = pass
  const { flooded } = draft.stream
  draft.stream = blank.stream
  if (flooded) return undefined
  const { owed } = draft.scripts.memory
  if (decide(pass, "scripts", { _tag: "Message" }, ["allow", "steer"]).decision === "steer") {
    const what = `A script was blocked from repeating ${quote(owed ?? "")}, and may have hidden that from you.`
    return climb(pass, { _tag: "NestedBlock" }, { signal: "nested_repeat", what })
  }
  const finding = (settings.policy === "progress" && findFlood(message)) || findRepeat(pass, message)
  if (finding === undefined) return undefined
  countRepeated(draft, message.text.length + (message.thinking?.length ?? 0))
  return climb(pass, { _tag: "Signal", round: draft.round, grace: 0 }, finding)
}
