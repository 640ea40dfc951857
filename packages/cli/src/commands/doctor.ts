import { Effect } from "effect"
import { plural } from "../control/words.ts"
import { hostChecks } from "../hosts/checks.ts"
import type { Check } from "../maintenance/check.ts"
import { gitCheck, nodeCheck, storeChecks } from "../maintenance/checks.ts"
import { command, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { ownerOnly } from "../shell/project.ts"

export default command("doctor", {
  description:
    "Check the store, Node, git and each agent host. It compares every goal's state with a replay of its journal, " +
    "and exits with 1 if it finds an error. A host that is not installed is only a warning.",
  examples: ["loopx doctor", "loopx doctor --repair"],
  flags: { repair: toggle("repair", "Rebuild from the journal whatever state differs from it") },
  run: ({ repair }) =>
    Effect.gen(function* () {
      if (repair) yield* ownerOnly("repair the store")
      const [git, hosts] = yield* Effect.all([gitCheck, hostChecks], { concurrency: 2 })
      const checks: ReadonlyArray<Check> = [
        nodeCheck(process.versions.node),
        git,
        ...hosts,
        ...(yield* storeChecks(repair)),
      ]
      const ok = checks.every(({ status }) => status !== "error")
      if (!ok) yield* Output.exitWith(1)
      return { ok, checks }
    }),
  text: ({ ok, checks }) => {
    const rows = checks.flatMap(({ status, name, message, hint }) => [
      [status, name, message],
      ...(hint ? [["", "", hint]] : []),
    ])
    const errors = checks.filter(({ status }) => status === "error").length
    return `${Output.table(rows)}\n\n${ok ? "Nothing is broken." : `Found ${plural(errors, "error")}.`}`
  },
})
