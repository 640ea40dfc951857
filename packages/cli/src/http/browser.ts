import { spawn } from "node:child_process"
import { Effect } from "effect"

/**
 * Opens a page with `BROWSER`, or else with the system's opener. The browser outlives loopx. Where there is none,
 * nothing happens, and the printed link does the job.
 */
export const openBrowser = (url: string): Effect.Effect<void> =>
  Effect.sync(() => {
    const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open")
    spawn(opener, [url], { detached: true, stdio: "ignore" })
      .on("error", () => {})
      .unref()
  })
