/**
 * Every top-level command, a line each. Its module is loaded only when it is run, and default-exports a `command` or a
 * `group` from `shell/command.ts` with the same name.
 */
import type { Entry } from "../shell/entry.ts"

export const registry: ReadonlyArray<Entry> = [
  // Start and run
  { section: "start", name: "start", load: () => import("./start.ts") },
  { section: "start", name: "land", load: () => import("./land.ts") },
  { section: "start", name: "connect", load: () => import("./connect.ts") },
  { section: "start", name: "run", load: () => import("./run.ts") },
  { section: "start", name: "stop", load: () => import("./stop.ts") },
  { section: "start", name: "demo", load: () => import("./demo.ts") },
  { section: "start", name: "turn", load: () => import("./turn.ts") },
  { section: "start", name: "heartbeat", load: () => import("./heartbeat.ts") },

  // Plan and decide
  { section: "work", name: "todo", load: () => import("./todo.ts") },
  { section: "work", name: "note", load: () => import("./note.ts") },
  { section: "work", name: "inbox", load: () => import("./inbox.ts") },
  { section: "work", name: "gate", load: () => import("./gate.ts") },
  { section: "work", name: "review", load: () => import("./review.ts") },
  { section: "work", name: "monitor", load: () => import("./monitor.ts") },
  { section: "work", name: "vision", load: () => import("./vision.ts") },
  { section: "work", name: "refresh-state", load: () => import("./refreshState.ts") },
  { section: "work", name: "quota", load: () => import("./quota.ts") },
  { section: "work", name: "configure-goal", load: () => import("./configureGoal.ts") },
  { section: "work", name: "register-agent", load: () => import("./registerAgent.ts") },
  { section: "work", name: "pause", load: () => import("./pause.ts") },
  { section: "work", name: "resume", load: () => import("./resume.ts") },
  { section: "work", name: "close", load: () => import("./close.ts") },
  { section: "work", name: "rollback", load: () => import("./rollback.ts") },

  // See what happened
  { section: "observe", name: "status", load: () => import("./status.ts") },
  { section: "observe", name: "log", load: () => import("./log.ts") },
  { section: "observe", name: "explain", load: () => import("./explain.ts") },
  { section: "observe", name: "report", load: () => import("./report.ts") },
  { section: "observe", name: "evidence", load: () => import("./evidence.ts") },
  { section: "observe", name: "dashboard", load: () => import("./dashboard.ts") },
  { section: "observe", name: "machines", load: () => import("./machines.ts") },

  // Guard against loops
  { section: "guard", name: "guard", load: () => import("./guard.ts") },
  { section: "guard", name: "install", load: () => import("./install.ts") },
  { section: "guard", name: "uninstall", load: () => import("./uninstall.ts") },
  { section: "guard", name: "hook", load: () => import("./hook.ts") },

  // Connect other tools
  { section: "integrate", name: "heartbeat-prompt", load: () => import("./heartbeatPrompt.ts") },
  { section: "integrate", name: "mcp", load: () => import("./mcp.ts") },
  { section: "integrate", name: "notify", load: () => import("./notify.ts") },
  { section: "integrate", name: "sync", load: () => import("./sync.ts") },
  { section: "integrate", name: "token", load: () => import("./token.ts") },

  // Maintain
  { section: "maintain", name: "sync-global", load: () => import("./syncGlobal.ts") },
  { section: "maintain", name: "read-only-map", load: () => import("./readOnlyMap.ts") },
  { section: "maintain", name: "doctor", load: () => import("./doctor.ts") },
  { section: "maintain", name: "prune", load: () => import("./prune.ts") },
  { section: "maintain", name: "export", load: () => import("./export.ts") },
  { section: "maintain", name: "import", load: () => import("./import.ts") },
  { section: "maintain", name: "release", load: () => import("./release.ts") },
]
