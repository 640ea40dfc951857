/**
 * Heartbeats and agents call a few commands all day. Each of those has an entry point in this folder, and so a bundle
 * with nothing else in it. `bin/loopx.js` lists them, and takes `main.ts` instead when telemetry may be on.
 */
import { runCommandLine } from "../shell/app.ts"
import type { LoopxCommand } from "../shell/command.ts"
import { start } from "../shell/process.ts"

export const startOnly = (command: LoopxCommand): void => {
  const load = async () => ({ default: command })
  start(runCommandLine([{ section: "work", name: command.name, load }]))
}
