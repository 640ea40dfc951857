import { Effect } from "effect"
import { runHook } from "../hook/run.ts"
import { command } from "../shell/command.ts"
import { targetFlags } from "./install.ts"

// bin/loopx.js sends the usual command line straight to the hook's own bundle. This gives the help, and the rest.
export default command("hook", {
  description:
    "Answer one hook event of Claude Code, Codex or Gemini CLI. The host runs this, with its JSON on standard input; " +
    "`loopx install` sets that up.",
  examples: ["loopx hook claude < payload.json"],
  flags: { host: targetFlags.host },
  run: ({ host }) => Effect.sync(() => runHook(host)),
})
