/** The flags that name a todo and that describe one. */
import type { InvalidInput } from "@loopx/core"
import type { Priority } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { type FlagOrWord, flagOrWord, listFlag, required, spelledFlag, textFlag } from "../shell/flags.ts"
import { turnTodoId } from "../shell/project.ts"

export const todoFlag = { todo: flagOrWord("todo-id", "ID", "The todo, such as todo_007 or 7") }

/** Inside a turn, the default is the turn's own todo. */
export const todoIdOf = (input: {
  readonly todo: FlagOrWord
  readonly goalId: string | undefined
}): Effect.Effect<string, InvalidInput> =>
  Effect.flatMap(turnTodoId(input), (own) => required(input.todo, "Run `loopx todo list` to see the ids.", own))

export const priorityFlag = spelledFlag(
  "priority",
  "P0..P4",
  (text, name): Effect.Effect<Priority | "", InvalidInput> =>
    text === "" ? Effect.succeed(text) : Spelling.priority(text, name),
  "P0 runs first; without one, last",
)

export const resumeWhenFlag = textFlag(
  "resume-when",
  "COND",
  "todo_done:ID, resume_at:TIME, pr_merged:OWNER/REPO#N, capacity_available:NAME or monitor_changed:ID",
)

export const claimedByFlag = textFlag("claimed-by", "AGENT", "The agent that it is routed to")

export const needFlags = {
  context: textFlag("context", "TEXT", "Background for the agent"),
  requiredDecisionScopes: listFlag(
    "required-decision-scope",
    "SCOPE",
    "A permission that it needs, such as production:action:deploy",
  ),
  requiredCapabilities: listFlag("required-capability", "NAME", "A capability that it needs"),
}

export const detailFlags = {
  validationCommand: textFlag("validation-command", "CMD", "The check that says when it is done"),
  dependsOn: listFlag("depends-on", "ID", "A todo that has to finish first"),
  ...needFlags,
  actionKind: textFlag("action-kind", "NAME", "A label for the kind of work"),
  excludedAgents: listFlag("excluded-agent", "AGENT", "An agent that may not take it"),
  blocksAgent: textFlag("blocks-agent", "AGENT", "Makes it a handoff that this agent waits for"),
  unblocksTodoId: textFlag("unblocks-todo-id", "ID", "The todo that waits for this handoff"),
}
