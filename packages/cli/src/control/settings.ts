/** A goal's settings, as flags and as text. */
import { InvalidInput, Text } from "@loopx/core"
import { type Goal, Goals } from "@loopx/interpreter"
import { Spelling, allowedSlots, attemptDefaults, chosenThreshold } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { type Command, Flag } from "effect/cli"
import { optional } from "../shell/command.ts"
import { listFlag, spelledFlag, textFlag } from "../shell/flags.ts"
import { describeReviewer, reviewFlags } from "./review.ts"
import { dollars, fields, grouped } from "./words.ts"

const { count, duration, formatDuration, money, number } = Spelling

/** "" takes the limit away. */
const orNone =
  (read: typeof count) =>
  (text: string, name: string): Effect.Effect<number | null, InvalidInput> =>
    text === "" ? Effect.succeed(null) : read(text, name)

export const settingFlags = {
  plain: {
    validationCommand: textFlag("validation-command", "CMD", "The check that every todo has to leave passing"),
    acceptanceCommand: textFlag("acceptance-command", "CMD", "The check that closes the goal when nothing is left"),
    protect: listFlag("protect", "GLOB", "Paths that no turn may change"),
    freezeTests: optional(Flag.Boolean("freeze-tests"), "Let a todo add tests, and not change those that exist"),
    testPaths: listFlag("test-path", "GLOB", "Paths that are tests whatever their names say, or with ! are not"),
    trials: optional(
      Flag.Boolean("trials"),
      "Run the checks without the change and with the old tests (default); --no-trials stops it",
    ),
    ...reviewFlags,
    setupCommand: textFlag("setup-command", "CMD", "Prepares an agent's worktree, such as npm ci"),
    workspace: optional(
      Flag.Literals("workspace", ["worktree", "checkout"]),
      "Where the agent works: in a worktree outside the project folder, or in your checkout",
    ),
    base: textFlag("base", "REF", "Where a worktree starts and the work lands (default: the current branch)"),
    copy: listFlag("copy", "GLOB", "Ignored files that a worktree gets from your folder, such as .env"),
    commitHooks: optional(
      Flag.Boolean("commit-hooks"),
      "Run the repository's pre-commit hook as part of the checks; --no-commit-hooks takes it back",
    ),
    remote: textFlag("remote", "NAME", "The git remote through which several machines share the work"),
    reviewPaths: listFlag("review-path", "GLOB", "Paths whose changes wait for your review"),
    allowAgentCommands: optional(
      Flag.Boolean("allow-agent-commands"),
      "Run commands that agents write without asking; --no-allow-agent-commands takes it back",
    ),
    capabilities: listFlag("capability", "NAME", "A capability that the goal's agents have"),
    outcomeMarkers: listFlag("outcome-marker", "GLOB", "Paths that count as real progress"),
    instructions: textFlag("instructions", "TEXT", "Standing instructions, which every prompt carries"),
    followPlan: optional(
      Flag.Boolean("follow-plan"),
      "Pick up your edits to the plan between turns, and tick delivered items in their commits",
    ),
    planApproval: optional(Flag.Boolean("plan-approval"), "An agent's plan waits for your approval"),
    retryModel: textFlag("retry-model", "MODEL", "A stronger model, for a todo's later attempts"),
    mustAdvance: textFlag("must-advance", "TEXT", "What a turn has to advance after too many that did not"),
  },
  bridges: listFlag("bridge", "NAME=CMD", "A capability that an agent may set up, and the command that proves it"),
  spelled: {
    parallel: spelledFlag("parallel", "N", count, "Agents that work side by side, each in a worktree (default 1)"),
    maxCostUsd: spelledFlag("max-cost-usd", "USD", money, "Money per window (default 25)"),
    maxTokens: spelledFlag("max-tokens", "N", count, "Tokens per window (default 50M)"),
    cacheReadWeight: spelledFlag(
      "cache-read-weight",
      "SHARE",
      number,
      "What a cached token counts for under --max-tokens, 0 to 1 (default 1; with start 0.1)",
    ),
    maxTimeMs: spelledFlag("max-time", "DURATION", orNone(duration), 'Agent time per window (default, or "": no cap)'),
    allowedSlots: spelledFlag(
      "allowed-slots",
      "N",
      orNone(count),
      'Validated turns per window (default, or "": from the --quota flags, 1440)',
    ),
    windowHours: spelledFlag("quota-window-hours", "HOURS", number, "The rolling window (default 24)"),
    compute: spelledFlag("quota-compute", "SHARE", number, "The share of the window's slots, 0 to 1 (default 1)"),
    slotMinutes: spelledFlag("quota-slot-minutes", "MINUTES", number, "Minutes of the window per slot (default 1)"),
    turnTimeoutMs: spelledFlag("turn-timeout", "DURATION", duration, "The longest turn (default 30m)"),
    silenceTimeoutMs: spelledFlag(
      "silence-timeout",
      "DURATION",
      orNone(duration),
      'Ends an agent that is silent this long with no tool running (default, or "": never; with start 15m)',
    ),
    checkTimeoutMs: spelledFlag("check-timeout", "DURATION", duration, "The longest check (default 15m)"),
    maxAttempts: spelledFlag("max-attempts", "N", count, "Failed attempts after which a todo is blocked (default 3)"),
    maxProgressTurns: spelledFlag(
      "max-progress-turns",
      "N",
      count,
      "Turns at one todo that may end with `todo progress` (default 5)",
    ),
    retryModelFrom: spelledFlag(
      "retry-model-from",
      "N",
      count,
      "The first attempt that gets --retry-model (default 2)",
    ),
    reviewFiles: spelledFlag(
      "review-files",
      "N",
      orNone(count),
      'A change to more files waits for your review (default, or "": 20 for registered agents side by side, else none)',
    ),
    reviewLines: spelledFlag("review-lines", "N", orNone(count), "The same for lines (800 where the default binds)"),
    surfaceStreakThreshold: spelledFlag(
      "surface-streak-threshold",
      "N",
      count,
      "Turns in a row without real progress before the goal waits; 0 clears it",
    ),
  },
}

const bridgeOf = (text: string): Effect.Effect<readonly [string, string], InvalidInput> => {
  const at = text.indexOf("=")
  return at > 0
    ? Effect.succeed([text.slice(0, at), text.slice(at + 1)])
    : new InvalidInput({
        code: "invalid_bridge",
        problem: `--bridge: "${Text.oneLine(text, 60)}" is not NAME=CMD.`,
        hint: 'Write it like --bridge "docker=docker info".',
      })
}

export const settingsOf = Effect.fnUntraced(function* ({
  plain,
  bridges,
  spelled,
}: Command.Command.Config.Infer<typeof settingFlags>): Effect.fn.Return<Goals.Settings, InvalidInput> {
  return {
    ...plain,
    ...(yield* Effect.all(spelled)),
    bridges: bridges && Object.fromEntries(yield* Effect.forEach(bridges, bridgeOf)),
  }
})

const hostOf = (host: Goal["host"]): string | undefined =>
  host && Text.redact([host.name, host.command, host.model].filter(Boolean).join(", "))

export const describeSettings = (goal: Goal, agentIds: ReadonlyArray<string> = []): string | undefined => {
  const { limits } = goal
  const caps = [
    dollars(limits.max_cost_usd),
    `${grouped(limits.max_tokens)} tokens`,
    `${grouped(allowedSlots(limits))} slots`,
    ...(limits.max_time_ms === undefined ? [] : [`${formatDuration(limits.max_time_ms)} of agent time`]),
  ]
  const byDefault = goal.workspace !== "worktree" && (agentIds.length > 1 || goal.remote !== undefined)
  const thresholds = (["files", "lines"] as const).flatMap((unit) =>
    byDefault || chosenThreshold(goal, `review_${unit}`) !== undefined ? [`${limits[`review_${unit}`]} ${unit}`] : [],
  )
  return fields([
    ["Objective", goal.objective],
    ["Plan", goal.plan_file],
    ["Host", hostOf(goal.host)],
    ["Fallback", hostOf(goal.fallback_host)],
    ["Workspace", goal.workspace === "worktree" && "a worktree, outside the project folder"],
    ["Base", goal.base],
    ["Copied", goal.copy?.join(", ")],
    ["Parallel", (goal.parallel ?? 1) > 1 && `${goal.parallel} agents`],
    ["Check", goal.validation_command ?? "none"],
    ["Commit hooks", goal.commit_hooks && "pre-commit runs with the checks"],
    ["Acceptance", goal.acceptance_command],
    ["Protected", goal.protect?.join(", ")],
    [
      "Tests",
      [goal.test_paths?.join(", "), goal.freeze_tests && "those that exist are frozen"].filter(Boolean).join("; "),
    ],
    ["Trials", goal.trials === false && "off"],
    ["Reviewer", describeReviewer(goal)],
    ["Budget", `${caps.join(", ")} in any ${limits.window_hours} hours`],
    [
      "Cache reads",
      (limits.cache_read_weight ?? 1) !== 1 && `count for ${limits.cache_read_weight} under the token cap`,
    ],
    ["Compute", limits.compute !== 1 && String(limits.compute)],
    [
      "Time limits",
      `${formatDuration(limits.turn_timeout_ms)} a turn, ${formatDuration(limits.check_timeout_ms)} a check` +
        (limits.silence_timeout_ms === undefined ? "" : `, ${formatDuration(limits.silence_timeout_ms)} of silence`),
    ],
    ["Attempts", goal.max_attempts !== undefined && `${goal.max_attempts} for a todo`],
    ["Progress turns", goal.max_progress_turns !== undefined && `${goal.max_progress_turns} for a todo`],
    [
      "Retry model",
      goal.retry_model &&
        `${goal.retry_model}, from attempt ${goal.retry_model_from ?? attemptDefaults.retryModelFrom}`,
    ],
    ["Plan edits", goal.follow_plan && goal.plans?.some(({ file }) => file) && "are picked up between turns"],
    ["Agents' plans", goal.plan_approval && "wait for your approval"],
    ["Instructions", goal.instructions],
    ["Agents", agentIds.join(", ")],
    ["Agents' commands", goal.allow_agent_commands && "run without asking"],
    ["Set-up", goal.setup_command],
    ["Remote", goal.remote && Text.redact(goal.remote)],
    ["Review", thresholds.length > 0 && `above ${thresholds.join(" or ")}`],
    ["Review paths", goal.review_paths?.join(", ")],
    ["Capabilities", goal.capabilities?.join(", ")],
    ["Denied", goal.denied_capabilities?.join(", ")],
    ["Bridges", Object.entries(goal.bridges ?? {}).map(([name, command]) => `${name}=${command}`)],
    ["Outcome markers", goal.outcome_markers?.join(", ")],
    ["Surface streak", goal.surface_streak_threshold?.toString()],
    ["Must advance", goal.must_advance],
    [
      "Decisions",
      goal.standing_decisions?.map(({ scope, approved }) => `${scope} ${approved ? "approved" : "rejected"}`),
    ],
  ])
}
