import { spawn } from "node:child_process"
import { Effect } from "effect"
import { variable } from "../shell/environment.ts"

/**
 * Opens a page with `BROWSER`, or else with the system's opener. The browser outlives loopx. Where there is none,
 * nothing happens, and the printed link does the job.
 */
export const openBrowser = (url: string): Effect.Effect<void> =>
  Effect.map(variable("BROWSER"), (browser) => {
    const opener = browser ?? (process.platform === "darwin" ? "open" : "xdg-open")
    spawn(opener, [url], { detached: true, stdio: "ignore" })
      .on("error", () => {})
      .unref()
  })
