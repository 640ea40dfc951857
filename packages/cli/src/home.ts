import { homedir } from "node:os"
import { join, resolve } from "node:path"

/** The folder of what loopx keeps for a user rather than for a project. */
export const loopxHome = (): string =>
  resolve(process.env.LOOPX_HOME || join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "loopx"))
