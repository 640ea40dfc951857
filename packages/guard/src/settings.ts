/** The guard's settings, and how they are read from the environment and a host's settings file. */

export type Policy = "progress" | "strict"

/** The guard's policy and thresholds. */
export interface Settings {
  readonly policy: Policy
  /** The run of a repeated call that is blocked. */
  readonly repeats: number
  /** Failures in a row that count as a streak. */
  readonly fails: number
  /** Copies of a message, or of a call within one message, that count as a loop. */
  readonly textRepeats: number
  /** Entries in each window. It is raised until every threshold can be reached. */
  readonly window: number
  /** The share of a tool's recent results that may fail. 0 switches the signal off. */
  readonly failRate: number
  readonly failRateMinCalls: number
  /** Window entries older than this are dropped. 0 keeps them. */
  readonly timeWindowMs: number
  /** How long `progress` lets an agent wait for an answer to change. */
  readonly waitAllowanceMs: number
  readonly excludedTools: ReadonlyArray<string>
  /** A block's reason offers `loop_ack`. Set it if the model has such a tool, whose calls you send as `ack`. */
  readonly offerAck: boolean
  readonly offByEnv: boolean
  readonly offBySettings: boolean
}

/** The `progress` policy, with the usual thresholds. */
export const defaultSettings: Settings = {
  policy: "progress",
  repeats: 3,
  fails: 3,
  textRepeats: 3,
  window: 10,
  failRate: 0,
  failRateMinCalls: 3,
  timeWindowMs: 0,
  waitAllowanceMs: 2 * 60 * 60 * 1000,
  excludedTools: [],
  offerAck: false,
  offByEnv: false,
  offBySettings: false,
}

/** Under `progress` a streak draws a steer first, and a block only when it has grown to this length. */
export const failuresToBlock = ({ policy, fails }: Settings): number => (policy === "strict" ? fails : 2 * fails + 2)

/** The size that the windows really have: large enough for every signal to fire. */
export const windowSize = (settings: Settings): number => {
  const { window, repeats, failRateMinCalls, textRepeats } = settings
  return Math.ceil(
    Math.max(Math.floor(window), repeats - 1, failuresToBlock(settings), failRateMinCalls, textRepeats - 1),
  )
}

type Numeric = { [K in keyof Settings]: Settings[K] extends number ? K : never }[keyof Settings]

const count = { least: 2, expected: "a number of 2 or more" }
const numbers: ReadonlyArray<{ field: Numeric; suffix: string; least: number; expected: string }> = [
  { field: "repeats", suffix: "REPEATS", ...count },
  { field: "fails", suffix: "FAILS", ...count },
  { field: "textRepeats", suffix: "TEXT_REPEATS", ...count },
  { field: "window", suffix: "WINDOW", ...count },
  { field: "failRateMinCalls", suffix: "FAIL_RATE_MIN", ...count },
  { field: "failRate", suffix: "FAIL_RATE", least: 0, expected: "a number from 0 to 1" },
  { field: "timeWindowMs", suffix: "TIME_WINDOW", least: 0, expected: "milliseconds, 0 or more" },
  { field: "waitAllowanceMs", suffix: "WAIT", least: 0, expected: "milliseconds, 0 or more" },
]

/** Settings that are fit to use, and what was wrong with those given. */
export interface SettingsReport {
  readonly settings: Settings
  /** One sentence for each value that could not be used. */
  readonly warnings: ReadonlyArray<string>
}

const unusable = (name: string, value: unknown, expected: string, used: unknown): string =>
  `${name} is ${typeof value === "string" ? JSON.stringify(value) : String(value)}, but must be ${expected}. Using ${String(used)}.`

/** Settings given in code, completed with the defaults. A bad value falls back, with a warning. */
export const resolveSettings = (
  given: Partial<Settings>,
  describe: (field: keyof Settings) => readonly [name: string, value: unknown] = (field) => [field, given[field]],
): SettingsReport => {
  const warnings: Array<string> = []
  const settings: { -readonly [K in keyof Settings]: Settings[K] } = {
    ...defaultSettings,
    excludedTools: given.excludedTools ?? [],
    offerAck: given.offerAck === true,
    offByEnv: given.offByEnv === true,
    offBySettings: given.offBySettings === true,
  }
  if (given.policy === "strict") settings.policy = "strict"
  else if (given.policy !== undefined && given.policy !== "progress")
    warnings.push(unusable(...describe("policy"), "progress or strict", "progress"))
  for (const { field, least, expected } of numbers) {
    const value = given[field]
    if (value === undefined) continue
    if (Number.isFinite(value) && value >= least) settings[field] = field === "failRate" ? Math.min(1, value) : value
    if (settings[field] !== value) warnings.push(unusable(...describe(field), expected, settings[field]))
  }
  return { settings, warnings }
}

const member = (value: unknown, key: string): unknown =>
  typeof value === "object" && value !== null ? Reflect.get(value, key) : undefined

/**
 * Reads `LOOPX_GUARD_*`, else `PI_ANTI_LOOP_*`, from `env`, and `antiDoomLoop.enabled` from a host's parsed settings.
 */
export const readSettings = (
  env: Readonly<Record<string, string | undefined>>,
  hostSettings?: unknown,
): SettingsReport => {
  const variable = (suffix: string): readonly [name: string, value: string] => {
    const name = env[`LOOPX_GUARD_${suffix}`]?.trim() ? `LOOPX_GUARD_${suffix}` : `PI_ANTI_LOOP_${suffix}`
    return [name, env[name]?.trim() ?? ""]
  }
  const given: Partial<Record<Numeric, number>> = {}
  for (const { field, suffix } of numbers) {
    const [, value] = variable(suffix)
    if (value !== "") given[field] = Number(value)
  }
  const [, policy] = variable("POLICY")
  const [, disable] = variable("DISABLE")
  const section = member(hostSettings, "antiDoomLoop")
  const enabled = member(section, "enabled")
  const { settings, warnings } = resolveSettings(
    {
      ...given,
      policy: policy === "strict" ? "strict" : "progress",
      excludedTools: variable("TOOLS_EXCLUDE")[1]
        .split(",")
        .flatMap((tool) => tool.trim() || []),
      offByEnv: disable === "1",
      offBySettings: enabled === false,
    },
    (field) => variable(numbers.find((number) => number.field === field)?.suffix ?? ""),
  )
  const all = [...warnings]
  if (policy !== "" && policy !== settings.policy)
    all.push(unusable(...variable("POLICY"), "progress or strict", "progress"))
  if (!["", "0", "1"].includes(disable)) all.push(unusable(...variable("DISABLE"), "1 or 0", 0))
  if (enabled !== undefined && typeof enabled !== "boolean")
    all.push(unusable("antiDoomLoop.enabled", enabled, "true or false", true))
  if (section !== undefined && typeof section !== "object")
    all.push(unusable("antiDoomLoop", section, 'an object such as {"enabled": false}', "the defaults"))
  return { settings, warnings: all }
}
