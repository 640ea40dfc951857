/** Shows a run as it goes: lasting lines, and on a terminal a live line for each turn below them. */
import { stripVTControlCharacters, styleText } from "node:util"
import { Text } from "@loopx/core"
import type { Runner, Turn } from "@loopx/interpreter"
import { Effect, type Scope } from "effect"
import { dollars } from "../control/words.ts"
import { variable } from "../shell/environment.ts"
import * as Output from "../shell/Output.ts"
import { activityOf, linesOf, seconds } from "./lines.ts"

interface Live {
  readonly turn: Turn
  activity: string
  cost: number
  /** Lines of the agent's activity that were printed. */
  printed: number
}

/** A chatty agent must not fill the log that a run is piped to. */
const mostLinesPerTurn = 200

const activities = {
  working: "starting the agent",
  validating: "running the checks",
  reviewing: "starting the reviewer",
  final_review: "starting the final review",
}

const colourOf = (event: Runner.Event): Parameters<typeof styleText>[0] => {
  if (event.type === "turn_started") return "bold"
  if (event.type !== "turn_settled") return event.type === "host" ? "yellow" : "none"
  return event.turn.spent || event.turn.outcome === "delivered"
    ? "green"
    : event.turn.outcome === "failed" || event.turn.outcome === "blocked"
      ? "red"
      : "yellow"
}

export interface Progress {
  readonly say: (text: string) => Effect.Effect<void>
  readonly show: (event: Runner.Event) => Effect.Effect<void>
}

/** With `everyStep`, the agent's activity gets lasting lines on a terminal too. With JSON, all goes to standard error. */
export const progress = Effect.fnUntraced(function* (
  everyStep = false,
): Effect.fn.Return<Progress, never, Scope.Scope> {
  const stream = (yield* Output.Format) === "json" ? process.stderr : process.stdout
  const isTerminal = stream.isTTY && (yield* variable("TERM")) !== "dumb"
  const live = new Map<string, Live>()
  let [drawn, several, lastWait] = [0, false, ""]
  // A run goes on when its reader has left.
  stream.on("error", () => {})

  const draw = (above = ""): void => {
    const rows = [...(isTerminal ? live.values() : [])].map(({ turn, activity, cost }) => {
      const row = [
        turn.todo_id ?? turn.turn_id,
        several && turn.agent_id,
        seconds(Date.now() - Date.parse(turn.started_at)),
        dollars(cost),
        activity,
      ]
      return `  ${styleText("dim", row.filter(Boolean).join("  "), { stream })}\n`
    })
    // With wrapping off, a row takes one line however wide its characters are.
    const text =
      (drawn > 0 ? `\x1b[${drawn}F\x1b[J` : "") + above + (rows.length > 0 ? `\x1b[?7l${rows.join("")}\x1b[?7h` : "")
    drawn = rows.length
    if (text !== "" && stream.writable) stream.write(isTerminal ? text : stripVTControlCharacters(text))
  }
  const print = (text: string, colour: Parameters<typeof styleText>[0] = "none"): void =>
    draw(`${Text.printable(text).replace(/.+/, (first) => styleText(colour, first, { stream }))}\n`)

  if (isTerminal) {
    const timer = setInterval(draw, 250)
    yield* Effect.addFinalizer(() => Effect.sync(() => (clearInterval(timer), live.clear(), draw())))
  }

  const follow = (entry: Live, event: Runner.Event): string | undefined => {
    if (event.type === "phase") entry.activity = activities[event.phase]
    if (event.type !== "host") return undefined
    if (event.event.type === "usage") entry.cost += event.event.cost_usd ?? 0
    const lasting = (everyStep || !isTerminal) && entry.printed <= mostLinesPerTurn
    const activity = lasting || isTerminal ? activityOf(event.event) : undefined
    if (activity === undefined) return undefined
    entry.activity = activity
    if (!lasting) return undefined
    return entry.printed++ < mostLinesPerTurn ? `  > ${activity}` : "  > (more is not shown)"
  }

  const show = (event: Runner.Event): void => {
    if (event.type === "started") several = event.agentIds.length > 1
    if (event.type === "turn_started")
      live.set(event.turn.turn_id, { turn: event.turn, activity: "taking the checks' baseline", cost: 0, printed: 0 })
    if (event.type === "turn_settled") live.delete(event.turn.turn_id)
    const turn = "turn" in event ? event.turn : undefined
    const entry = turn && live.get(turn.turn_id)
    const step = entry && follow(entry, event)
    const text = step ?? linesOf(event)
    if (text === undefined || (event.type === "waiting" && text === lastWait)) return
    lastWait = event.type === "waiting" ? text : ""
    const colour = step === undefined ? colourOf(event) : "dim"
    if (several && turn) return print(text.replace(/^/gm, `[${turn.agent_id}] `), colour)
    print(
      event.type === "turn_started" || event.type === "waiting" || event.type === "accepted" ? `\n${text}` : text,
      colour,
    )
  }

  return { say: (text) => Effect.sync(() => print(text)), show: (event) => Effect.sync(() => show(event)) }
})
