import { Effect } from "effect"
import { Flag } from "effect/cli"
import { dashboardFlags } from "../http/flags.ts"
import { serve } from "../http/server.ts"
import * as Output from "../shell/Output.ts"
import { command, optional, repeated } from "../shell/command.ts"
import { ownerOnly } from "../shell/project.ts"

export default command("dashboard", {
  description: "Open a live page of what needs you and what was done. It also serves the HTTP API, until you stop it.",
  examples: ["loopx dashboard", "loopx dashboard --port 8080 --no-open"],
  flags: {
    ...dashboardFlags,
    address: optional(Flag.String("listen"), "The address to listen on (default: 127.0.0.1)"),
    allowedHosts: repeated(Flag.String("allow-host"), "A further name to answer to, such as a proxy's"),
  },
  run: Effect.fnUntraced(function* ({ noOpen, address, ...options }) {
    yield* ownerOnly("start the dashboard")
    // To Node, an empty address means every address.
    const serving = yield* serve({ ...options, address: address || undefined, open: !noOpen })
    yield* Output.print(serving, ({ url }) => `Dashboard: ${url}\nWhoever has this link acts as you. Ctrl-C stops it.`)
    return yield* Effect.never
  }),
})
