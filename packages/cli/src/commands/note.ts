import { Notes } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { indent, lines, plural } from "../control/words.ts"
import { badUsage, flagOrWord, given, spelledFlag, textFlag } from "../shell/flags.ts"
import { withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("note", {
  description:
    "Record a hint or a lesson that later prompts carry, for the whole goal or for one todo. Without a text, list " +
    "the notes. A prompt has room for 4,000 characters of the owner's notes and 4,000 of the agents', newest first.",
  examples: [
    'loopx note "The integration tests need the database from docker compose"',
    'loopx note "Use the csv package that is installed" --todo-id todo_003',
    "loopx note --remove 2",
  ],
  flags: {
    text: flagOrWord("text", "TEXT", "The hint or lesson"),
    todoId: textFlag("todo-id", "ID", "The todo that it is for (default: the whole goal)"),
    remove: spelledFlag("remove", "N", Spelling.count, "Take the note with this number out of later prompts"),
    ...writeFlags,
  },
  run: (input) =>
    Effect.gen(function* () {
      const [text, number] = [yield* given(input.text), yield* input.remove]
      if (text !== undefined && number !== undefined)
        return yield* badUsage("A note was given together with --remove.", "Remove the old note, then add the new one.")
      const { todo_id, ...rest } = yield* withGoal(input, (caller) => {
        if (number !== undefined) return Notes.remove(caller, number, input)
        return text === undefined ? Notes.list(caller, input) : Notes.add(caller, text, input)
      })
      return { todo_id, added: text !== undefined, ...rest }
    }),
  text: ({ todo_id, added, notes, removed }) => {
    const subject = todo_id ?? "the whole goal"
    if (added) {
      const room = `To make room, later prompts leave out ${plural(removed.length, "older note")}.`
      return lines(`Noted for ${subject}.`, removed.length > 0 && room)
    }
    return lines(
      notes.length === 0 ? `No notes for ${subject}. Add one: loopx note TEXT` : `Notes for ${subject}`,
      ...notes.map(({ text, by = "owner" }, index) => indent(`${index + 1}. ${text}  (${by})`)),
    )
  },
})
