/** An owner's hint or an agent's lesson, which later prompts carry. */
import { Schema } from "effect"
import { Instant, text } from "./Fields.ts"

/** `by` is the agent that wrote it, and is left out for the owner. */
export const Note = Schema.Struct({ text: Schema.String, by: text, at: Instant })
export type Note = typeof Note.Type

/** In characters: one note, and all that a goal or a todo keeps of the owner's notes and, apart, of the agents'. */
export const noteLimits = { one: 2000, kept: 4000 }

/** The newest notes that fit. An agent's notes never push out the owner's. */
export const withNote = (notes: ReadonlyArray<Note> = [], note: Note): ReadonlyArray<Note> => {
  const isAlike = ({ by }: Note) => (by === undefined) === (note.by === undefined)
  let room = noteLimits.kept
  return [...notes.filter((old) => !isAlike(old) || old.text !== note.text), note]
    .toReversed()
    .filter((each) => !isAlike(each) || (room -= each.text.length + 3) >= 0)
    .toReversed()
}
