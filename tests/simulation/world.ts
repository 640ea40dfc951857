/**
 * The simulated machines. Each process reaches the store, the files and the shell through ports that take a random
 * moment of test time, and that is where it may crash, stall or see a write fail. All chance comes from one seed.
 */
import { Fault } from "@loopx/core"
import { Checker, Store, Workspace } from "@loopx/interpreter"
import { Cause, Clock, Context, Effect, Semaphore } from "effect"
import { Presence } from "../../packages/interpreter/src/facts/Leases.ts"

const dice = (seed: number) => {
  let state = Math.imul(seed + 1, 0x9e3779b1)
  const next = () => {
    state = (state + 0x9e3779b9) | 0
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b)
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35)
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32
  }
  const between = (least: number, most: number) => least + Math.floor(next() * (most - least + 1))
  const pick = <A>(options: ReadonlyArray<A>) => options[between(0, options.length - 1)]
  return { between, pick, chance: (odds: number) => next() < odds }
}

export const faultKinds = ["crash", "failed write", "duplicate settle", "stall", "clock jump", "late write"] as const
type FaultKind = (typeof faultKinds)[number]

const mostSteps = 30_000
const hang = Effect.uninterruptible(Effect.never)
const writeFailed = new Fault({ code: "store_unavailable", problem: "The write failed.", hint: "It was simulated." })

export const makeWorld = Effect.fnUntraced(function* (seed: number) {
  const random = dice(seed)
  const clock = yield* Clock.Clock
  const [store, workspace, checker] = [yield* Store, yield* Workspace, yield* Checker]
  const oneWriter = yield* Semaphore.make(1)
  const began = clock.currentTimeMillisUnsafe()
  const dead = new Set<number>()
  let processes = 0

  // Each seed has its own mix, and leaves some kinds out, so that the rarer ones get far enough to matter.
  const weights = Object.fromEntries(faultKinds.map((kind) => [kind, random.pick([0, 0.5, 1, 2])]))

  const world = {
    random,
    trace: [] as Array<string>,
    injected: Object.fromEntries(faultKinds.map((kind) => [kind, 0])),
    violation: undefined as string | undefined,
    steps: 0,
    stormy: true,
    /** How far the time of day is from the timers, which no jump moves. */
    skew: 0,
    clockWentBack: false,
    /** Gives what is wrong, if anything. It runs after every write that records an event or fails to, before any other. */
    audit: Effect.undefined as Effect.Effect<string | undefined>,
    elapsed: () => clock.currentTimeMillisUnsafe() - began,
    log: (line: string) => void world.trace.push(`${(world.elapsed() / 1000).toFixed(3).padStart(10)}  ${line}`),
    fail: (violation: string | undefined) => void (world.violation ??= violation),
    inject: (kind: FaultKind, odds: number, victim: string) => {
      if (!world.stormy || !random.chance(odds * weights[kind])) return false
      world.injected[kind]++
      world.log(`FAULT ${kind}: ${victim}`)
      return true
    },
  }

  const now = () => clock.currentTimeMillisUnsafe() + world.skew
  const wallClock = { ...clock, currentTimeMillisUnsafe: now, currentTimeMillis: Effect.sync(now) }

  /** Runs `program` as a process of its own, and ends when that exits or crashes. Gives its result, if it has one. */
  const spawn = <A, R>(name: string, machine: string, program: Effect.Effect<A, { code: string }, R>) =>
    Effect.contextWith((outer: Context.Context<R>) =>
      Effect.callback<A | undefined>((exited) => {
        const pid = ++processes
        const who = `${name}#${pid}`
        let stalledUntil = 0
        let over = false
        const exit = (result?: A) => {
          dead.add(pid)
          if (!over) exited(Effect.succeed(result))
          over = true
        }

        // A dead process does nothing more. Not even its finalizers reach a port.
        const alive = Effect.suspend(() => {
          if (over || world.violation) return hang
          return stalledUntil > world.elapsed()
            ? Effect.andThen(Effect.sleep(stalledUntil - world.elapsed()), alive)
            : Effect.void
        })
        const step = (port: string) =>
          Effect.suspend(() => {
            if (++world.steps > mostSteps) world.fail(`liveness: the goal is not finished after ${mostSteps} steps`)
            if (!over && world.inject("crash", 0.012, `${who} before ${port}`)) exit()
            if (world.inject("stall", 0.006, `${who} before ${port}`))
              stalledUntil = world.elapsed() + random.between(5, 200) * 1000
            if (world.inject("clock jump", 0.004, who)) {
              const jump = random.pick([-3600, -90, -1, 45, 300, 90_000]) * 1000
              world.skew += jump
              world.clockWentBack ||= jump < 0
              world.log(`The clock moves by ${jump / 1000} s.`)
            }
            return Effect.andThen(Effect.sleep(random.between(1, 200)), alive)
          })
        const stepped = (service, wrap = (_: string, call) => call) =>
          Object.fromEntries(
            Object.entries(service).map(([port, value]) => [
              port,
              typeof value === "function"
                ? (...args) =>
                    Effect.andThen(
                      step(port),
                      Effect.suspend(() => wrap(port, value(...args))),
                    )
                : value,
            ]),
          )

        const write = (caller, body, initial) => {
          let recorded: ReadonlyArray<string> = []
          const thenMaybeFail = (tx) => {
            recorded = tx.recorded
            return Effect.tap(body(tx), () => (world.inject("failed write", 0.025, who) ? writeFailed : Effect.void))
          }
          const audited = Effect.onExit(store.write(caller, thenMaybeFail, initial), () =>
            recorded.length === 0 ? Effect.void : Effect.map(world.audit, world.fail),
          )
          return oneWriter.withPermit(Effect.uninterruptible(audited))
        }
        const presence = {
          self: { machine, pid },
          mayBeAlive: (holder) => holder.machine !== machine || !dead.has(holder.pid),
        }
        const files = stepped(workspace, (port, call) => (port === "open" ? Effect.map(call, stepped) : call))
        const context = outer.pipe(
          Context.add(Clock.Clock, wallClock),
          Context.add(Presence, presence),
          Context.add(Store, stepped({ ...store, write })),
          Context.add(Workspace, files),
          Context.add(Checker, stepped(checker)),
        )
        Effect.runForkWith(context)(
          Effect.matchCause(program, {
            onSuccess: exit,
            onFailure: (cause) => {
              if (Cause.hasDies(cause)) world.fail(`defect: ${Cause.pretty(cause)}`)
              world.log(`${who} exits: ${Cause.squash(cause).code}`)
              exit()
            },
          }),
        )
      }),
    )

  return Object.assign(world, { spawn })
})

export type World = Effect.Success<ReturnType<typeof makeWorld>>
