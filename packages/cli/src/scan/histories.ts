/** Where each host keeps its sessions. */
import { homedir } from "node:os"
import { join } from "node:path"
import type { Variables } from "../shell/environment.ts"

export interface History {
  readonly folder: string
  /** Tested on a file's path within the folder. The hosts keep indexes and tool output beside their sessions. */
  readonly sessions: RegExp
  /** How many folders down the sessions lie at most. Beside them may be whole copies of a project. */
  readonly depth: number
}

const jsonLines = /\.jsonl(\.gz|\.zst)?$/
const editors = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"]
const extensions = ["saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"]

/** The hosts' own folders, and those of Cline and its forks inside an editor's. */
export const histories = (env: Variables): Record<"ofHosts" | "inEditors", ReadonlyArray<History>> => {
  const home = homedir()
  const folder = (set: string | undefined, usual: string) => set?.replace(/^~(?=\/|$)/, home) || join(home, usual)
  const history = (path: string, sessions = jsonLines, depth = Infinity): History => ({ folder: path, sessions, depth })
  const tasks = (parent: string) => history(join(parent, "tasks"), /\/api_conversation_history\.json$/, 1)

  const codex = folder(env.CODEX_HOME, ".codex")
  const copilot = folder(env.COPILOT_HOME, ".copilot")
  const cline = env.CLINE_DATA_DIR || join(folder(env.CLINE_DIR, ".cline"), "data")
  const settings =
    process.platform === "darwin"
      ? join(home, "Library/Application Support")
      : env.APPDATA || folder(env.XDG_CONFIG_HOME, ".config")
  const editorData = [...editors.map((name) => join(settings, name)), join(home, ".vscode-server/data")]
  return {
    ofHosts: [
      history(
        env.PI_CODING_AGENT_SESSION_DIR
          ? folder(env.PI_CODING_AGENT_SESSION_DIR, "")
          : join(folder(env.PI_CODING_AGENT_DIR, ".pi/agent"), "sessions"),
      ),
      history(join(folder(env.CLAUDE_CONFIG_DIR, ".claude"), "projects")),
      history(join(codex, "sessions")),
      history(join(codex, "archived_sessions")),
      history(join(folder(env.XDG_DATA_HOME, ".local/share"), "opencode"), /^opencode[\w.-]*\.db$/, 0),
      history(join(folder(env.GEMINI_CLI_HOME, ""), ".gemini/tmp"), /^[^/]+\/chats\/.+\.jsonl?$/, 3),
      history(join(copilot, "session-state"), /^(?:[^/]+|[^/]+\/events)\.jsonl$/, 1),
      history(join(copilot, "history-session-state"), /\.json$/, 0),
      history(env.CLINE_SESSION_DATA_DIR || join(cline, "sessions"), /\.messages\.json$/, 1),
      tasks(cline),
    ],
    inEditors: editorData.flatMap((data) => extensions.map((name) => tasks(join(data, "User/globalStorage", name)))),
  }
}
