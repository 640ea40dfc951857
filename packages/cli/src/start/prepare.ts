/** From the flags of `start` to a goal that is ready to run. Nothing is stored until all that can fail has been tried. */
import { AgentHost, InvalidInput, type LoopxError } from "@loopx/core"
import { DryRun, type Goal, Goals, Project, Reviewer, type Todos, Worktrees } from "@loopx/interpreter"
import { Sqlite } from "@loopx/interpreter/internal"
import { Effect, FileSystem } from "effect"
import type { Command } from "effect/cli"
import { onboard, type onboardingFlags } from "../control/connecting.ts"
import { anyOnPath } from "../heartbeat/schedulers.ts"
import { type HostOptions, hostLayer } from "../hosts/index.ts"
import { type FallbackFlags, buildFallback, fallbackOf, savedFallback } from "../run/fallback.ts"
import { reviewerLayer } from "../run/reviewer.ts"
import { toSaved, withSaved } from "../run/savedHost.ts"
import * as Output from "../shell/Output.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { registryLayer } from "../views/everywhere.ts"
import { startDefaults } from "./defaults.ts"
import { pickHost } from "./host.ts"
import { goalMeant, refuseTwin } from "./identity.ts"
import type { StartPlan } from "./plan.ts"

export interface StartOptions extends Command.Command.Config.Infer<typeof onboardingFlags> {
  readonly plan: StartPlan | undefined
  readonly goalId: string | undefined
  readonly settings: Goals.Settings
  readonly host: HostOptions
  readonly fallback: FallbackFlags
  readonly agentIds: ReadonlyArray<string> | undefined
  readonly noCommit: boolean
  readonly dryRun: boolean
}

export interface Prepared extends Pick<Worktrees.Survey, "uncommitted" | "copied" | "unmatched"> {
  readonly goal: Goal
  readonly created: boolean
  readonly imported: Todos.Imported | undefined
  /** The project's toolchain, and whether the goal was given its check and its set-up. */
  readonly detected: { readonly tool: string | undefined; readonly check: boolean; readonly setup: boolean }
  readonly checkIsPlans: boolean
  /** Left out where the agent works in the project folder. */
  readonly worktree: string | undefined
  readonly inGit: boolean
  readonly hooks: ReadonlyArray<string>
}

const nothingToStart = new InvalidInput({
  code: "plan_needed",
  problem: "There is no plan to start, and no goal to carry on.",
  hint: "Name a plan, as in `loopx start PLAN.md`, or say what you want with --objective TEXT.",
})

const existingGoal = Effect.fnUntraced(function* ({ plan, goalId, settings }: StartOptions, root: string) {
  const goals = yield* Goals.list
  if (plan !== undefined || settings.objective !== undefined) {
    const objective = settings.objective?.trim() ?? plan?.title
    return goalMeant(goals, { goalId, objective, planFile: plan?.file, root })
  }
  if (goals.length === 0) return yield* nothingToStart
  return (yield* Goals.get({ goalId: yield* Goals.resolve(goalId) })).goal
})

/** An id that no goal has, and no branch either: another project in the repository may have a plan of that title. */
const newGoalId = Effect.fnUntraced(function* (options: Goals.Settings & { readonly objective: string }) {
  const taken = (yield* Goals.list).map((goal) => goal.goal_id)
  const { goal } = yield* Effect.provide(Goals.connect(options), Sqlite.layerMemory)
  for (let n = 1; ; n++) {
    const goal_id = n === 1 ? goal.goal_id : `${goal.goal_id}-${n}`
    if (!taken.includes(goal_id) && !(yield* Worktrees.compare({ ...goal, goal_id }))) return goal_id
  }
})

/** A flag that is left out must not cover a default. */
const withoutBlanks = (settings: Goals.Settings): Goals.Settings =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined))

const choose = Effect.fnUntraced(function* (asked: StartOptions, root: string) {
  const { plan, settings } = asked
  const existing = yield* existingGoal(asked, root)
  if (!existing && plan?.file !== undefined) yield* refuseTwin(root, plan.file)
  const host = yield* pickHost(withSaved(asked.host, existing?.host))
  const fallback = fallbackOf(asked.fallback, existing?.fallback_host, host)
  const given = withoutBlanks(yield* Worktrees.withBase(settings, existing))
  const wantsWorktree = !asked.noCommit && given.workspace !== "checkout"
  const copy = given.copy ?? existing?.copy ?? []
  const survey = yield* Worktrees.survey({
    ...(wantsWorktree && !existing && { base: given.base, workspace: "worktree" }),
    copy: plan?.file === undefined ? copy : [...copy, `/${plan.file}`],
  })
  const { in_git: inGit, base, toolchain, uncommitted, copied } = survey
  const inPlace = !inGit || !wantsWorktree
  if ((given.parallel ?? 1) > 1 && (!inGit || asked.noCommit)) {
    return yield* badUsage(
      "--parallel gives each agent a git worktree, and this goal works in place.",
      inGit ? "Leave out --no-commit." : "Leave it out, or run `git init` and commit the files.",
    )
  }
  const defaults = existing ? {} : startDefaults({ root, base, toolchain, host, plan, inPlace })
  const objective = given.objective ?? existing?.objective ?? plan?.title ?? ""
  const options = {
    ...defaults,
    ...given,
    objective,
    host: toSaved(host),
    fallbackHost: savedFallback(fallback),
    planFile: plan?.file,
  }
  const isDetected = (key: "validationCommand" | "setupCommand"): boolean =>
    defaults[key] !== undefined && defaults[key] !== plan?.check && !(key in given)
  return {
    options: { ...options, goalId: existing?.goal_id ?? asked.goalId ?? (yield* newGoalId(options)) },
    host,
    fallback,
    existing,
    checkIsPlans: !existing && plan?.check !== undefined && options.validationCommand === plan.check,
    detected: { tool: toolchain?.name, check: isDetected("validationCommand"), setup: isDetected("setupCommand") },
    inGit,
    uncommitted,
    copied,
    unmatched: survey.unmatched.filter((pattern) => copy.includes(pattern)),
  }
})

export const prepare = Effect.fnUntraced(function* (
  asked: StartOptions,
): Effect.fn.Return<Prepared, LoopxError, Platform> {
  const fs = yield* FileSystem.FileSystem
  const { root, stateDir } = yield* Project.locate(".", { create: true })
  const hadStateDir = yield* Effect.orElseSucceed(fs.exists(stateDir), () => true)
  const store = Project.layerStore({ create: true })
  const steps = Effect.gen(function* () {
    const rehearsed = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.provideService(Effect.provide(effect, store), DryRun, true)
    const { options, host, fallback, existing, ...found } = yield* rehearsed(choose(asked, root))
    const connect = Effect.gen(function* () {
      const connected = yield* Goals.connect(options)
      if (asked.agentIds) yield* Goals.registerAgents(options, asked.agentIds)
      const imported = asked.plan && (yield* asked.plan.importInto({ goalId: options.goalId }))
      // The import adds the plan to the goal, though a dry run has forgotten both by now.
      return { ...connected, imported, ...(!(yield* DryRun) && { goal: (yield* Goals.get(options)).goal }) }
    })
    // A dry run forgets each write at once, so a goal that is not there yet is tried in a store of its own.
    const trial = yield* existing ? rehearsed(connect) : Effect.provide(connect, Sqlite.layerMemory)
    const hasWorktree = trial.goal.workspace === "worktree" && found.inGit && !asked.noCommit && !asked.dryRun
    const worktree = yield* Effect.gen(function* () {
      yield* (yield* AgentHost).preflight
      yield* Reviewer.preflight
      if (fallback)
        yield* Effect.scoped(
          Effect.flatMap(buildFallback(fallback, {}, trial.goal, root), (built) => built.host.preflight),
        )
      if (!hasWorktree) return undefined
      const { setup_command } = trial.goal
      if (setup_command !== undefined && !existing) yield* Output.note(`Setting up a worktree: ${setup_command}`)
      return yield* Worktrees.prepare(trial.goal, asked.agentIds?.[0])
    }).pipe(Effect.provide(reviewerLayer({}, trial.goal, host, root)), Effect.provide(hostLayer(host, root)))
    const known = { ...found, worktree, hooks: yield* Worktrees.commitHooks }
    if (asked.dryRun) return { ...trial, ...known }
    const schedulable = yield* anyOnPath
    const stored = Effect.tap(connect, (connected) => onboard(connected, asked, schedulable))
    return { ...(yield* Effect.provide(stored, [store, registryLayer])), ...known }
  })
  const leaveNothing = Effect.gen(function* () {
    if (!hadStateDir && !(yield* Project.locate(".", { create: true })).exists)
      yield* fs.remove(stateDir, { recursive: true })
  })
  return yield* steps.pipe(
    Effect.provide(Project.layerWorkspace({ create: true })),
    Effect.onError(() => Effect.ignore(leaveNothing)),
  )
})
