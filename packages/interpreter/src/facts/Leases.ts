/** Which turns are live. A turn is live from its beginning until it is settled, and its lease says for how long. */
import { readlinkSync } from "node:fs"
import { hostname } from "node:os"
import { Context, Effect } from "effect"
import { isRunning } from "../model/System.ts"
import type { Holder, Lease } from "../model/Turn.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"

export interface PresenceService {
  readonly self: Holder
  /** False only when the process is known to be gone. */
  readonly mayBeAlive: (holder: Holder) => boolean
}

/** Containers and sandboxes may share a host name and still not see each other's processes. */
const processTable = (): string => {
  try {
    return readlinkSync("/proc/self/ns/pid")
  } catch {
    return ""
  }
}

/** Who this process is, and which other processes still run. */
export const Presence: Context.Reference<PresenceService> = Context.Reference("@loopx/interpreter/Presence", {
  defaultValue: (): PresenceService => {
    const self = { machine: `${hostname()} ${processTable()}`.trimEnd(), pid: process.pid }
    return { self, mayBeAlive: ({ machine, pid }) => machine !== self.machine || isRunning(pid) }
  },
})

/** `lapsed` leases belong to turns that the next beginning settles as abandoned. */
export const survey = Effect.fnUntraced(function* (
  view: View,
): Steps<{ readonly live: ReadonlyArray<Lease>; readonly lapsed: ReadonlyArray<Lease> }> {
  const all = yield* view.leases
  if (all.length === 0) return { live: all, lapsed: all }
  const { mayBeAlive } = yield* Presence
  const live = all.filter(({ expires_at, holder }) => expires_at > view.at && (!holder || mayBeAlive(holder)))
  return { live, lapsed: all.filter((lease) => !live.includes(lease)) }
})

/** How long a lease outlives its last renewal. */
export const leaseMs = 60_000
export const renewalMs = 10_000
