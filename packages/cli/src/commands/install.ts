import { Argument, Flag } from "effect/cli"
import { hookHosts } from "../hook/wiring.ts"
import { install } from "../hosts/install.ts"
import { programs, scopes } from "../hosts/programs.ts"
import { command, toggle } from "../shell/command.ts"

export const targetFlags = {
  host: Argument.Literals("host", hookHosts).pipe(Argument.withDescription("claude, codex or gemini")),
  scope: Flag.Literals("scope", scopes).pipe(
    Flag.withDescription("The project in the working directory (default), or all of your projects"),
    Flag.withDefault("project"),
  ),
  dryRun: toggle("dry-run", "Say what would change, and change nothing"),
}

export default command("install", {
  description:
    "Guard your own Claude Code, Codex or Gemini CLI sessions against loops. It adds hooks to the host's settings " +
    "and leaves the rest as it is. `loopx run` needs no install.",
  examples: ["loopx install claude", "loopx install codex --scope user"],
  flags: targetFlags,
  run: install,
  text: ({ host, file, changed, next_steps }, { dryRun }) => {
    const hooks = `loopx's hooks for ${programs[host].title}`
    const done = changed ? `${dryRun ? "Would add" : "Added"} ${hooks} to ${file}.` : `${file} already has ${hooks}.`
    return [done, ...next_steps.map((step) => `- ${step}`)].join("\n")
  },
})
