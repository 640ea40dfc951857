/** What Claude Code may do with nobody to ask. */
import { ProcessHost } from "@loopx/core"
import { Option, Schema } from "effect"
import { relative, resolve, sep } from "node:path"

/** A shell, reading, and edits inside the workspace. Whatever else would ask, asks `answerPermission`. */
export const leastPermissions: ReadonlyArray<string> = [
  "--permission-mode",
  "default",
  "--permission-prompt-tool=stdio",
  "--allowedTools=Bash,Read,Glob,Grep,Edit(./**)",
]

/** The first moves the work out of the workspace. The others promise a later turn of a session that will be over. */
export const withheldTools: string = "--disallowedTools=EnterWorktree,ScheduleWakeup,CronCreate"

const text = Schema.optional(Schema.String)

const decodeQuestion = Schema.decodeUnknownOption(
  ProcessHost.record("control_request", {
    request_id: Schema.String,
    request: Schema.Struct({
      subtype: Schema.Literal("can_use_tool"),
      input: Schema.Record(Schema.String, Schema.Unknown),
      decision_reason_type: text,
      blocked_path: text,
    }),
  }),
)

/** What steers git, the host or loopx is not the project's to change. */
const keptOut = new Set(["..", ".git", ".claude", ".mcp.json", ".loopx"])

/**
 * The answer to a line that asks for permission. Claude Code asks about some ordinary files of a project whatever its
 * rules allow, such as `.npmrc` and those in `.husky/` and `.vscode/`. They are allowed, and all else is denied.
 */
export const answerPermission = (line: unknown, cwd: string): object | undefined => {
  const question = Option.getOrUndefined(decodeQuestion(line))
  if (question === undefined) return undefined
  const { input, decision_reason_type, blocked_path = input.file_path } = question.request
  const allowed =
    decision_reason_type === "safetyCheck" &&
    typeof blocked_path === "string" &&
    !relative(cwd, resolve(cwd, blocked_path))
      .split(sep)
      .some((part) => keptOut.has(part.toLowerCase()))
  const response = allowed
    ? { behavior: "allow", updatedInput: input }
    : { behavior: "deny", message: "Permission denied: this needs the owner, who is not here. Find another way." }
  return { type: "control_response", response: { subtype: "success", request_id: question.request_id, response } }
}
