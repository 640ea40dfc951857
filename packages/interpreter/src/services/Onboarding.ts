/** Making a connected goal findable and, with the owner's consent, self-running. */
import { Effect, Result } from "effect"
import { type Heartbeat, type Notes, note, progressOf, reasonOf } from "../facts/OnboardingProgress.ts"
import { spellerFor } from "../facts/Remedy.ts"
import { type Consent, type State, machine } from "../machines/OnboardingMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { type Citation, cite } from "../model/Fields.ts"
import { Registry } from "../store/Registry.ts"
import { DryRun, type Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { requireOwner } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"
import { type Verdict, shouldRun } from "./Quota.ts"

export type { Heartbeat } from "../facts/OnboardingProgress.ts"

/** How far a goal's onboarding has come. */
export interface Standing {
  readonly goal_id: string
  readonly state: State
  readonly reason: string
  readonly next_command: string | null
  /** Whether the global registry has the goal. */
  readonly global: boolean
  readonly consent: Consent
  readonly heartbeat: Heartbeat | null
  /** The rules that led here, in order. */
  readonly rules: ReadonlyArray<Citation>
}

/** Makes the changes, and gives the standing that follows. With none, it only reads. */
const standingAfter = (caller: Caller, changes?: Notes): Request<Standing> =>
  Effect.gen(function* () {
    const spell = yield* spellerFor(caller)
    const progress = yield* changes
      ? amend(caller, function* (tx) {
          yield* note(tx, changes)
          return yield* progressOf(tx)
        })
      : inspect(caller, function* (view) {
          return yield* progressOf(view)
        })
    const { state, notes, trail } = progress
    const hint = trail.at(-1)?.next[0]?.hint
    return {
      goal_id: caller.goalId,
      state,
      reason: reasonOf(progress),
      next_command: hint === undefined ? null : spell(...hint.split(" ").slice(1)),
      global: notes.sync === "written",
      consent: notes.consent ?? "ask",
      heartbeat: notes.heartbeat ?? null,
      rules: trail.map(cite),
    }
  })

/** How far the goal's onboarding has come, and the next step. */
export const standing = (caller: Caller): Request<Standing> => standingAfter(caller)

/** What the owner wants of a heartbeat. What is left out stays as it is. */
export interface Preferences {
  /** Default: `ask`. */
  readonly consent?: Consent | undefined
  /** Whether this computer has a scheduler for a heartbeat. */
  readonly schedulable?: boolean | undefined
}

/** Records whether the goal may have a heartbeat, and whether it can. Only the owner may. */
export const prefer = (caller: Caller, { consent, schedulable }: Preferences): Request<Standing> =>
  Effect.andThen(
    requireOwner(caller, "decide about a heartbeat"),
    standingAfter(caller, { ...(consent && { consent }), ...(schedulable !== undefined && { schedulable }) }),
  )

/** Writes the goal of the project at `root` to the global registry. A write that fails leaves `repair_needed`. */
export const syncGlobal = (caller: Caller, root: string): Request<Standing, Registry> =>
  Effect.gen(function* () {
    yield* requireOwner(caller, "change the global registry")
    const { state } = yield* standing(caller)
    if (yield* DryRun) return yield* standingAfter(caller, { sync: "written" })
    // Noted first, so that a process that dies here leaves a trace.
    if (state !== "repair_needed") yield* standingAfter(caller, { sync: "pending" })
    const written = yield* Effect.result(Registry.use(({ put }) => put({ root, goal_id: caller.goalId })))
    const writable = Result.isSuccess(written)
    const mended =
      state === "repair_needed"
        ? (yield* enforce(machine, state, { _tag: "Repair", writable }, caller.goalId)).interpretation.decision ===
          "retry"
        : writable
    const sync_problem = Result.isFailure(written) ? written.failure.problem : undefined
    return yield* standingAfter(caller, { sync: mended ? "written" : "failed", sync_problem })
  })

/** Keeps the goal to its own project. That also ends a repair. */
export const leaveGlobal = (caller: Caller, root: string): Request<Standing, Registry> =>
  Effect.gen(function* () {
    yield* requireOwner(caller, "change the global registry")
    const { global } = yield* standing(caller)
    const removal = Registry.use(({ remove }) => remove({ root, goal_id: caller.goalId }))
    if (!(yield* DryRun)) yield* global ? removal : Effect.ignore(removal)
    return yield* standingAfter(caller, { sync: "none", sync_problem: undefined })
  })

/** Runs your `install` if the table allows a heartbeat, and only then counts it as enabled. A dry run never runs it. */
export const installHeartbeat = <R>(
  caller: Caller,
  options: Omit<Heartbeat, "installed_at" | "last_tick_at"> & { readonly confirmed: boolean },
  install: Request<void, R>,
): Request<Standing, R> =>
  Effect.gen(function* () {
    const { confirmed, ...heartbeat } = options
    const { state, consent } = yield* standing(caller)
    const dryRun = yield* DryRun
    const byOwner = caller.agentId === undefined && caller.turnId === undefined
    const input = { _tag: "Install", byOwner, consent, confirmed: confirmed || dryRun } as const
    const { interpretation: rule } = yield* enforce(machine, state, input, caller.goalId)
    if (!dryRun) yield* install
    yield* amend(caller, function* (tx) {
      yield* note(tx, { schedulable: true, heartbeat: { ...heartbeat, installed_at: tx.at } })
      const summary = `A heartbeat runs every ${heartbeat.every_minutes} minutes, through ${heartbeat.scheduler}.`
      yield* tx.record({ kind: "heartbeat_install", summary, rule })
    })
    return yield* standing(caller)
  })

/** Runs your `uninstall`, and then forgets the heartbeat. A dry run never runs it. */
export const uninstallHeartbeat = <R>(caller: Caller, uninstall: Request<void, R>): Request<Standing, R> =>
  Effect.gen(function* () {
    yield* requireOwner(caller, "remove a heartbeat")
    const { heartbeat } = yield* standing(caller)
    if (!(yield* DryRun)) yield* uninstall
    if (heartbeat) {
      yield* amend(caller, function* (tx) {
        yield* note(tx, { heartbeat: undefined })
        yield* tx.record({ kind: "heartbeat_uninstall", summary: "The heartbeat was removed." })
      })
    }
    return yield* standing(caller)
  })

/** Checks the quota, and notes that the loop has ticked. `timer` names the heartbeat that fired, if one did. */
export const tick = (caller: Caller, timer?: string): Request<Verdict> =>
  Effect.tap(shouldRun(caller), () =>
    amend(caller, function* (tx) {
      const { heartbeat } = (yield* progressOf(tx)).notes
      const fired = heartbeat !== undefined && heartbeat.name === timer
      yield* note(tx, fired ? { heartbeat: { ...heartbeat, last_tick_at: tx.at } } : { ticked_by_hand: true })
    }),
  )
