/** Which of a goal's troubles still stand, and which host can take a turn. */
import type { Goal } from "../model/Goal.ts"
import type { Trouble } from "../model/Trouble.ts"
import type { Turn } from "../model/Turn.ts"
import type { View } from "../store/View.ts"

/** A harness need not name its agent. */
const unnamed = "The agent"

export const hostOf = (goal: Goal, turn: Turn): string => turn.host ?? goal.hosts?.[0] ?? unnamed

/** Without a host, the fault of the last run. */
export const troubleOf = (goal: Goal, host: string | undefined): Trouble | undefined =>
  goal.troubles?.find((trouble) => trouble.host === host)

export interface Choice {
  /** The first host that is under no limit. */
  readonly host?: string | undefined
  /** If every host is under one, the limit that ends first. */
  readonly limit?: (Trouble & { readonly until: string }) | undefined
}

/** `hosts` are in order of preference. Default: those of the last turn. */
export const choose = ({ goal, at }: View, hosts: ReadonlyArray<string> = goal.hosts ?? [unnamed]): Choice => {
  let limit: Choice["limit"]
  for (const host of hosts) {
    const trouble = troubleOf(goal, host)
    if (trouble?.until === undefined || trouble.until <= at) return { host }
    if (limit === undefined || trouble.until < limit.until) limit = { ...trouble, until: trouble.until }
  }
  return { limit }
}

/** Whether a turn that goes well shows that the trouble is over. */
export const isRetry = (goal: Goal, { host, after_turn }: Trouble, turn: Turn): boolean =>
  turn.number > after_turn && (host === undefined || host === hostOf(goal, turn))

/** Without limits that have ended, hosts that are no longer used, and whatever a live turn is trying again. */
export const standing = ({ goal, at }: View, live: ReadonlyArray<Turn>): ReadonlyArray<Trouble> =>
  (goal.closed_at === undefined ? (goal.troubles ?? []) : []).filter(
    (trouble) =>
      (trouble.until === undefined || trouble.until > at) &&
      (trouble.host === undefined || (goal.hosts?.includes(trouble.host) ?? true)) &&
      !live.some((turn) => isRetry(goal, trouble, turn)),
  )
