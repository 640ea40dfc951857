/** What `start` gives a new goal, where no flag says otherwise. `connect` gives none of it. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Goals, Worktrees } from "@loopx/interpreter"
import { type HostOptions, hostNameOf } from "../hosts/index.ts"
import type { StartPlan } from "./plan.ts"

export interface Circumstances {
  readonly root: string
  /** Left out outside git. */
  readonly base: string | undefined
  readonly toolchain: Worktrees.Toolchain | undefined
  readonly host: HostOptions
  readonly plan: StartPlan | undefined
  /** The agent is to work in the owner's folder, whose dependencies are the owner's to install. */
  readonly inPlace: boolean
}

export const startDefaults = ({ root, base, toolchain, host, plan, inPlace }: Circumstances): Goals.Settings => ({
  workspace: inPlace ? "checkout" : "worktree",
  base,
  followPlan: true,
  planApproval: true,
  draftPlan: plan
    ? undefined
    : (["PLAN.md", "LOOPX_PLAN.md"].find((name) => !existsSync(join(root, name))) ?? "NEW_PLAN.md"),
  // A command cannot be told to review in place of working. A review flag turns it on by itself.
  review: hostNameOf(host) === "exec" ? undefined : true,
  cacheReadWeight: 0.1,
  // A command need not say anything while it works.
  silenceTimeoutMs: hostNameOf(host) === "exec" ? undefined : 15 * 60_000,
  validationCommand: plan?.check ?? toolchain?.check,
  setupCommand: inPlace ? undefined : toolchain?.setup,
})
