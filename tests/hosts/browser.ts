/** The system's Chromium: `CHROMIUM`, or the first on the PATH. Nothing is downloaded. */
import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { type Browser, chromium } from "playwright-core"

export const launch = (): Promise<Browser> => {
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)),
  )
  const executablePath = process.env.CHROMIUM || onPath.find((path) => existsSync(path))
  if (executablePath === undefined) throw new Error("This needs Chromium. Install it, or set CHROMIUM to its path.")
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] })
}
