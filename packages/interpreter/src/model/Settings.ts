/** What the owner may set on a goal, checked and applied. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import * as Check from "./Check.ts"
import { present } from "./Fields.ts"
import { type Goal, type HostChoice, type Limits, defaultLimits } from "./Goal.ts"

/** A setting that is left out stays as it is. An empty text or list clears it, and a list replaces the one before. */
export interface Settings {
  readonly objective?: string | undefined
  readonly validationCommand?: string | undefined
  readonly acceptanceCommand?: string | undefined
  readonly setupCommand?: string | undefined
  readonly remote?: string | undefined
  /** `worktree` gives even a single agent a worktree, outside the project folder. */
  readonly workspace?: Goal["workspace"]
  readonly base?: string | undefined
  readonly copy?: ReadonlyArray<string> | undefined
  readonly commitHooks?: boolean | undefined
  /** Registers the agents that it takes. */
  readonly parallel?: number | undefined
  readonly host?: HostChoice | undefined
  /** Null takes it away. */
  readonly fallbackHost?: HostChoice | null | undefined
  readonly planFile?: string | undefined
  readonly protect?: ReadonlyArray<string> | undefined
  readonly freezeTests?: boolean | undefined
  readonly testPaths?: ReadonlyArray<string> | undefined
  readonly trials?: boolean | undefined
  /** Naming a review host, model or command turns it on too. */
  readonly review?: boolean | undefined
  readonly reviewHost?: string | undefined
  readonly reviewModel?: string | undefined
  readonly reviewCommand?: string | undefined
  readonly reviewPaths?: ReadonlyArray<string> | undefined
  readonly allowAgentCommands?: boolean | undefined
  readonly capabilities?: ReadonlyArray<string> | undefined
  readonly bridges?: Readonly<Record<string, string>> | undefined
  readonly outcomeMarkers?: ReadonlyArray<string> | undefined
  /** Standing instructions, which every prompt carries. */
  readonly instructions?: string | undefined
  readonly followPlan?: boolean | undefined
  readonly planApproval?: boolean | undefined
  readonly draftPlan?: string | undefined
  readonly maxAttempts?: number | undefined
  readonly maxProgressTurns?: number | undefined
  /** The model for later attempts, and the number of the first attempt that gets it. */
  readonly retryModel?: string | undefined
  readonly retryModelFrom?: number | undefined
  readonly mustAdvance?: string | undefined
  readonly surfaceStreakThreshold?: number | undefined
  readonly compute?: number | undefined
  readonly windowHours?: number | undefined
  readonly slotMinutes?: number | undefined
  /** Null goes back to the number that the three above give. */
  readonly allowedSlots?: number | null | undefined
  readonly maxCostUsd?: number | undefined
  readonly maxTokens?: number | undefined
  /** What a token that was read from the cache counts for under `maxTokens`, 0 to 1. */
  readonly cacheReadWeight?: number | undefined
  /** Null takes the cap away. */
  readonly maxTimeMs?: number | null | undefined
  readonly turnTimeoutMs?: number | undefined
  /** Null lets an agent be silent for its whole turn. */
  readonly silenceTimeoutMs?: number | null | undefined
  readonly checkTimeoutMs?: number | undefined
  /** Null goes back to the default, which does not bind a single agent. */
  readonly reviewFiles?: number | null | undefined
  readonly reviewLines?: number | null | undefined
}

const texts = [
  ["validationCommand", "validation_command"],
  ["acceptanceCommand", "acceptance_command"],
  ["setupCommand", "setup_command"],
  ["remote", "remote"],
  ["base", "base"],
  ["planFile", "plan_file"],
  ["mustAdvance", "must_advance"],
  ["instructions", "instructions"],
  ["draftPlan", "draft_plan"],
  ["retryModel", "retry_model"],
  ["reviewHost", "review_host"],
  ["reviewModel", "review_model"],
  ["reviewCommand", "review_command"],
] as const

const patterns = [
  ["protect", "protect"],
  ["copy", "copy"],
  ["testPaths", "test_paths"],
  ["reviewPaths", "review_paths"],
  ["outcomeMarkers", "outcome_markers"],
] as const

/** Timers overflow after 24 days. */
export const longestTimeoutMs = 20 * 86_400_000

const thresholds = [
  ["reviewFiles", "review_files", 0, 1e9],
  ["reviewLines", "review_lines", 0, 1e9],
] as const

const ranges = [
  ["compute", "compute", 0, 1],
  ["windowHours", "window_hours", 0.001, 87_600],
  ["slotMinutes", "slot_minutes", 0.001, 525_600],
  ["allowedSlots", "allowed_slots", 0, 1e9],
  ["maxCostUsd", "max_cost_usd", 0, 1e6],
  ["maxTokens", "max_tokens", 0, 1e15],
  ["cacheReadWeight", "cache_read_weight", 0, 1],
  ["maxTimeMs", "max_time_ms", 0, 1e13],
  ["turnTimeoutMs", "turn_timeout_ms", 1, longestTimeoutMs],
  ["silenceTimeoutMs", "silence_timeout_ms", 1, longestTimeoutMs],
  ["checkTimeoutMs", "check_timeout_ms", 1, longestTimeoutMs],
  ...thresholds,
] as const

const counts = [
  ["maxAttempts", "max_attempts", 1, 100],
  ["maxProgressTurns", "max_progress_turns", 0, 100],
  ["retryModelFrom", "retry_model_from", 2, 100],
] as const

const capNames: Readonly<Record<string, string>> = {
  allowed_slots: "The cap on slots",
  max_cost_usd: "The cap on money",
  max_tokens: "The cap on tokens",
  max_time_ms: "The cap on time, in milliseconds,",
}

type Writable<A> = { -readonly [K in keyof A]: A[K] }

export const apply = Effect.fnUntraced(function* (
  before: Goal,
  settings: Settings,
): Effect.fn.Return<Goal, InvalidInput> {
  const limits: Writable<Limits> = { ...before.limits }
  const goal: Writable<Goal> = { ...before, limits }
  if (settings.objective !== undefined) goal.objective = yield* Check.text(settings.objective, "objective")
  for (const [setting, field] of texts) {
    if (settings[setting] !== undefined)
      goal[field] = yield* Check.optional(settings[setting], field.replaceAll("_", " "))
  }
  for (const [setting, field] of patterns) {
    const given = settings[setting]?.filter((pattern) => pattern !== "")
    if (given) goal[field] = yield* Check.list(given, (pattern) => Check.text(pattern, "pattern", 1000))
  }
  for (const [setting, field, least, most] of ranges) {
    const value = settings[setting]
    if (typeof value === "number") limits[field] = yield* Check.between(value, capNames[field] ?? field, least, most)
  }
  for (const [setting, field] of thresholds) {
    if (settings[setting] === undefined) continue
    const others = goal.review_thresholds?.filter((name) => name !== field) ?? []
    goal.review_thresholds = present(settings[setting] === null ? others : [...others, field].toSorted())
    if (settings[setting] === null) limits[field] = defaultLimits[field]
  }
  for (const [setting, field, least, most] of counts) {
    const value = settings[setting]
    if (value !== undefined) goal[field] = Math.floor(yield* Check.between(value, field, least, most))
  }
  if (settings.allowedSlots === null) limits.allowed_slots = undefined
  if (settings.silenceTimeoutMs === null) limits.silence_timeout_ms = undefined
  if (settings.maxTimeMs === null) limits.max_time_ms = undefined
  if (settings.surfaceStreakThreshold !== undefined) {
    goal.surface_streak_threshold =
      (yield* Check.between(settings.surfaceStreakThreshold, "surface_streak_threshold", 0, 1000)) || undefined
  }
  if (settings.allowAgentCommands !== undefined) goal.allow_agent_commands = settings.allowAgentCommands || undefined
  if (settings.followPlan !== undefined) goal.follow_plan = settings.followPlan || undefined
  if (settings.planApproval !== undefined) goal.plan_approval = settings.planApproval || undefined
  if (settings.commitHooks !== undefined) goal.commit_hooks = settings.commitHooks || undefined
  if (settings.workspace !== undefined) goal.workspace = settings.workspace
  if (settings.host !== undefined) goal.host = settings.host
  if (settings.fallbackHost !== undefined) goal.fallback_host = settings.fallbackHost ?? undefined
  if (settings.parallel !== undefined)
    goal.parallel = Math.floor(yield* Check.between(settings.parallel, "parallel", 1, 64))
  if (settings.freezeTests !== undefined) goal.freeze_tests = settings.freezeTests || undefined
  if (settings.trials !== undefined) goal.trials = settings.trials ? undefined : false
  const namesReviewer = Boolean(settings.reviewHost || settings.reviewModel || settings.reviewCommand)
  goal.reviewed = (settings.review ?? (namesReviewer || goal.reviewed)) || undefined
  if (settings.capabilities) {
    goal.capabilities = yield* Check.list(
      settings.capabilities.filter((name) => name !== ""),
      Check.name,
    )
    goal.denied_capabilities = present(goal.denied_capabilities?.filter((name) => !goal.capabilities?.includes(name)))
  }
  if (settings.bridges) {
    const bridges = yield* Effect.forEach(Object.entries(settings.bridges), ([name, command]) =>
      Effect.all([Check.name(name), Check.text(command, `command that proves ${name}`)]),
    )
    goal.bridges = present(bridges) && Object.fromEntries(bridges)
  }
  if (goal.acceptance_command !== before.acceptance_command) goal.acceptance = undefined
  return goal
})
