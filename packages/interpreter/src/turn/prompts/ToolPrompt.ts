/** How a model that has tools and no shell is told to report. */
import { progressTurnsLeft } from "../../model/Attempts.ts"
import type { Briefing } from "./Briefing.ts"
import { type Part, bullets, section } from "./PromptParts.ts"

const waysOf = ({ goal, todo }: Briefing): ReadonlyArray<Part> => {
  if (todo?.monitor)
    return ["Say what you see with loopx_report_monitor. If nothing has changed, repeat the last result word for word."]
  if (todo) {
    return [
      "Do only this todo. Read it again, and when every part of it is done, call loopx_complete_todo and stop. loopx then runs the checks.",
      progressTurnsLeft(goal, todo) > 0 &&
        "If it is too much for one turn, call loopx_report_progress and stop. Your edits are kept.",
      "If you cannot finish it, call loopx_block_todo and stop.",
      "If you learned something that would save a later turn time, call loopx_note.",
    ]
  }
  if (goal.draft_plan)
    return ["Stop once the file is written. Where the objective is unclear, say at its top what you took it to mean."]
  return [
    "Add each step, in order, with loopx_add_todo.",
    goal.acceptance_command === undefined &&
      "If the objective is met and nothing follows, say so with loopx_refresh_state.",
  ]
}

export const reportingWithTools = (briefing: Briefing): Part =>
  section(
    "Reporting",
    bullets([
      ...waysOf(briefing),
      briefing.vision && "Before you stop, confirm or change your vision with loopx_refresh_state.",
      "To ask the owner for a decision or a permission, call loopx_ask_owner and stop.",
    ]),
  )
