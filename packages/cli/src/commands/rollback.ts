import { Facts } from "@loopx/interpreter"
import { Effect } from "effect"
import { todoLine } from "../control/todos.ts"
import { indent, lines, plural } from "../control/words.ts"
import { flagOrWord, required, textFlag } from "../shell/flags.ts"
import { withWorkspace, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const mostShown = 20

export default write("rollback", {
  description:
    "Take back a turn's changes to files, and open a todo to do the work again. " +
    "It refuses rather than overwrite later edits. With --dry-run it says whether it could.",
  examples: ['loopx rollback turn_012 --reason "It broke the import of old files"'],
  flags: {
    turn: flagOrWord("turn-id", "ID", "The turn, from `loopx log`"),
    reason: textFlag("reason", "TEXT", "Why. The next attempt is told"),
    ...writeFlags,
  },
  run: (input) =>
    Effect.flatMap(required(input.turn, "Run `loopx log` to see the turns."), (id) =>
      withWorkspace(input, (caller) => Facts.rollback(caller, id, input)),
    ),
  text: ({ turn_id, paths, commit, successor, action, kept }) =>
    lines(
      action === "withdraw"
        ? `Withdrew ${turn_id}: its change will not be merged.`
        : `Rolled back ${turn_id}: ${plural(paths.length, "file")} restored${commit ? `, in commit ${commit.slice(0, 12)}` : ""}.`,
      ...paths.slice(0, mostShown).map((path) => indent(path)),
      paths.length > mostShown && `  … and ${paths.length - mostShown} more`,
      kept && `What was there is kept in ${kept}.`,
      action === "tell" && "Its edits were out of the folder already. The next attempt is told why.",
      successor && todoLine(successor),
      successor && `The next run does it again. To drop it instead: loopx todo supersede ${successor.todo_id}`,
    ),
})
