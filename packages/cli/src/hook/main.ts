/** The entry of `loopx hook HOST`. It is bundled apart, without Effect, because a host runs it around every tool call. */
import { runHook } from "./run.ts"
import { hookHosts } from "./wiring.ts"

const host = hookHosts.find((name) => process.argv.includes(name, 3))
if (host !== undefined) runHook(host)
else {
  console.error(`loopx: \`loopx hook\` needs one of ${hookHosts.join(", ")}. Run \`loopx install HOST\` to set it up.`)
  // Not the usual 2, which a host would read as an order to block every call.
  process.exitCode = 1
}
