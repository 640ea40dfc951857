/** The hosts that have hooks: what they are called, how to get them, and where their settings are. */
import type { FileSystem } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { homedir } from "node:os"
import { join } from "node:path"
import type { HookHost } from "../hook/wiring.ts"

export const scopes = ["project", "user"] as const
export type InstallScope = (typeof scopes)[number]

interface Program {
  readonly title: string
  readonly install: string
  /** The oldest version that loopx's tests have run against. */
  readonly tested: string
  readonly settingsFile: string
  readonly userFolder: () => string
}

export const programs: Readonly<Record<HookHost, Program>> = {
  claude: {
    title: "Claude Code",
    install: "npm install -g @anthropic-ai/claude-code",
    tested: "2.1.358",
    settingsFile: "settings.json",
    userFolder: () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"),
  },
  codex: {
    title: "Codex",
    install: "npm install -g @openai/codex",
    tested: "0.177.3",
    settingsFile: "hooks.json",
    userFolder: () => process.env.CODEX_HOME || join(homedir(), ".codex"),
  },
  gemini: {
    title: "Gemini CLI",
    install: "npm install -g @google/gemini-cli",
    tested: "0.72.0",
    settingsFile: "settings.json",
    userFolder: () => join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini"),
  },
}

export const openCodeProgram: Pick<Program, "install" | "tested"> = {
  install: "npm install -g opencode-ai",
  tested: "1.19.5",
}

export const settingsPath = (host: HookHost, scope: InstallScope, project: string): string =>
  join(scope === "user" ? programs[host].userFolder() : join(project, `.${host}`), programs[host].settingsFile)

const userFolders = { cache: ".cache", config: ".config", data: ".local/share", state: ".local/state" }

/** One of the XDG base folders. */
export const userFolder = (kind: keyof typeof userFolders): string =>
  process.env[`XDG_${kind.toUpperCase()}_HOME`] || join(homedir(), userFolders[kind])

/** The variables that move a host's settings, and with them the account that it uses. */
export const accountVariables: ReadonlyArray<string> = [
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "GEMINI_CLI_HOME",
  "PI_CODING_AGENT_DIR",
  "OPENCODE_CONFIG",
  "OPENCODE_CONFIG_DIR",
  "XDG_CONFIG_HOME",
  "XDG_DATA_HOME",
]

/** Which program a host runs, and how. */
export interface Options {
  /** The path of the program. Default: the one on the PATH. */
  readonly command?: string | undefined
  /** As the host names it. Default: the host's own. */
  readonly model?: string | undefined
  /** More arguments for the program. */
  readonly args?: ReadonlyArray<string> | undefined
  /** Turns off the host's own permission checks or sandbox. */
  readonly fullAccess?: boolean | undefined
}

/** What the hosts need. `NodeServices.layer` provides it. */
export type Services = ChildProcessSpawner.ChildProcessSpawner | FileSystem.FileSystem
