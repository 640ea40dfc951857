/** The flags that `run` and `turn begin` share. */
import type { Turns } from "@loopx/interpreter"
import type { Command } from "effect/cli"
import { toggle } from "../shell/command.ts"
import { listFlag } from "../shell/flags.ts"

export const workerFlags = {
  noCommit: toggle("no-commit", "Work in the folder as it stands, with no branch and no commits"),
  capabilities: listFlag("available-capability", "NAME", "A capability that the agent has"),
}

export const turnOptionsOf = ({
  noCommit,
  capabilities,
}: Command.Command.Config.Infer<typeof workerFlags>): Turns.BeginOptions => ({ commit: !noCommit, capabilities })
