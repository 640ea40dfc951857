import { uninstall } from "../hosts/install.ts"
import { command } from "../shell/command.ts"
import { targetFlags } from "./install.ts"

export default command("uninstall", {
  description: "Take loopx's hooks out of a host's settings. The rest stays as it is.",
  examples: ["loopx uninstall claude", "loopx uninstall codex --scope user"],
  flags: targetFlags,
  run: uninstall,
  text: ({ file, changed }, { dryRun }) =>
    changed ? `${dryRun ? "Would remove" : "Removed"} loopx's hooks from ${file}.` : `${file} has no hooks of loopx.`,
})
