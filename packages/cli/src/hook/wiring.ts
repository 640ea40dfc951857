/** What the hook, the installer and the drivers agree on. The hook's bundle holds it, so it imports only types. */
import type { InterventionEvent } from "@loopx/core"

export const hookHosts = ["claude", "codex", "gemini"] as const
export type HookHost = (typeof hookHosts)[number]

/** The events at which each host is to run the hook. */
export const hookEvents: Readonly<Record<HookHost, ReadonlyArray<string>>> = {
  claude: [
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PostCompact",
    "SubagentStop",
    "SessionEnd",
  ],
  codex: ["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostCompact", "SubagentStop", "SessionEnd"],
  gemini: ["BeforeAgent", "BeforeTool", "AfterTool", "PreCompress", "SessionEnd"],
}

/** Under `loopx run`, names the folder where the hook keeps its state and writes `reportFile` for the driver. */
export const turnFolderVariable = "LOOPX_HOOK_DIR"
export const reportFile = "reports.jsonl"

/** A line of `reportFile`. */
export type Report = InterventionEvent | { readonly type: "transcript"; readonly path: string }
