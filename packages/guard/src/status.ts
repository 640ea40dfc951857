/** The guard's state, for people. */
import { quote } from "./interventions.ts"
import { defaultSettings, type Settings, windowSize } from "./settings.ts"
import { type Counters, open, type State } from "./state.ts"

/** A call or message, and how often the window holds it. */
export interface Frequency {
  readonly what: string
  readonly count: number
}

/** The guard at a glance. */
export interface Status extends Counters {
  readonly enablement: "ON" | "OFF_SETTINGS" | "OFF_ENV" | "SUSPENDED"
  /** As they apply: `window` is the size after it was raised. */
  readonly settings: Settings
  /** The number of entries in each window. */
  readonly window: { readonly calls: number; readonly results: number; readonly texts: number }
  readonly commonestCalls: ReadonlyArray<Frequency>
  readonly commonestTexts: ReadonlyArray<Frequency>
  readonly resumes: number
}

const commonest = (items: ReadonlyArray<string>): ReadonlyArray<Frequency> =>
  [...Map.groupBy(items, (item) => item)]
    .map(([what, copies]) => ({ what: quote(what), count: copies.length }))
    .sort((a, b) => b.count - a.count)
    .slice(0, 3)

/** Sums up a state. */
export const status = (state: State, settings: Settings = defaultSettings): Status => {
  const { window, counters, enablement, ladder } = open(state)
  const { calls, results, texts } = window.memory
  return {
    ...counters,
    enablement: settings.offByEnv ? "OFF_ENV" : settings.offBySettings ? "OFF_SETTINGS" : enablement.state,
    settings: { ...settings, window: windowSize(settings) },
    window: { calls: calls.length, results: results.length, texts: texts.length },
    commonestCalls: commonest(calls.map(({ tool, excerpt }) => `${tool} ${excerpt}`)),
    commonestTexts: commonest(texts.map(({ excerpt }) => excerpt)),
    resumes: ladder.memory.resumes,
  }
}

const enablementWords: Readonly<Record<Status["enablement"], string>> = {
  ON: "on",
  OFF_ENV: "off (environment)",
  OFF_SETTINGS: "off (settings)",
  SUSPENDED: "suspended until the next prompt",
}

/** A few lines for a terminal. */
export const formatStatus = (view: Status): string => {
  const { settings, window } = view
  const list = (title: string, items: ReadonlyArray<Frequency>): string | false =>
    items.length > 0 && `${title}: ${items.map(({ what, count }) => `${count} × ${what}`).join(", ")}`
  const counts = (all: Readonly<Record<string, number>>): string =>
    Object.entries(all)
      .map(([noun, count]) => `${count} ${noun}${count === 1 ? "" : "s"}`)
      .join(", ")
  return [
    `Loop guard: ${enablementWords[view.enablement]}, policy ${settings.policy}`,
    `Thresholds: ${settings.repeats} repeats, ${settings.fails} failures, ${settings.textRepeats} text repeats`,
    settings.failRate > 0 && `Failure rate: ${settings.failRate} over at least ${settings.failRateMinCalls} calls`,
    settings.timeWindowMs > 0 && `Time window: ${settings.timeWindowMs} ms`,
    settings.excludedTools.length > 0 && `Excluded tools: ${settings.excludedTools.join(", ")}`,
    `Windows of ${settings.window}: ${counts({ call: window.calls, result: window.results, text: window.texts })}`,
    list("Commonest calls", view.commonestCalls),
    list("Commonest texts", view.commonestTexts),
    `In scripts: ${counts({ call: view.nestedCalls, block: view.nestedBlocks })}`,
    `Session: ${counts({ steer: view.steers, block: view.blocks, abort: view.aborts, resume: view.resumes })}`,
    `Repeated tokens: about ${view.repeatedTokens}`,
  ]
    .filter((line) => line !== false)
    .join("\n")
}
