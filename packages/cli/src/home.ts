import { homedir } from "node:os"
import { join, resolve } from "node:path"

/** The user's own folder for loopx. The hook calls this itself, since it loads no `Config`. */
export const homeIn = (env: Readonly<Record<string, string | undefined>>): string =>
  resolve(env.LOOPX_HOME || join(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "loopx"))
