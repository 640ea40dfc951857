/** What the owner has to know about their files and branches after a turn, and where to find what was taken. */
import { Schema } from "effect"

/** Something that loopx took, moved or committed for the first time, or that a turn did to what was the owner's. */
export const FileNote = Schema.Struct({
  kind: Schema.Literals([
    "set_aside",
    "parked",
    "restored",
    "replaced",
    "changed",
    "deleted",
    "reworked",
    "added",
    "swept",
    "uncommitted",
    "unstaged",
    "branch_restored",
    "branch_moved",
    "branch_deleted",
    "stash_dropped",
  ]),
  /** The first hundred files, from the project folder, or the branch or stash. */
  names: Schema.Array(Schema.String),
  count: Schema.Int,
  /** A git ref or commit, or the absolute path of a folder of copies. */
  where: Schema.String,
})
export type FileNote = typeof FileNote.Type

const sentences: Readonly<Record<FileNote["kind"], (names: string, where: string) => string>> = {
  set_aside: (names, where) => `Set aside the unfinished edits to ${names}. They are kept in ${where}.`,
  parked: (names, where) => `Parked the edits to ${names}. They are kept in ${where}.`,
  restored: (names, where) => `Restored the protected ${names}. What was there is kept in ${where}.`,
  replaced: (names, where) => `Replaced ${names}. What was there is kept in ${where}.`,
  changed: (names, where) => `The turn changed ${names}, which no commit held. What was there is kept in ${where}.`,
  deleted: (names, where) => `The turn deleted ${names}, which no commit held. What was there is kept in ${where}.`,
  reworked: (names, where) => `The turn reworked earlier edits to ${names}. They are kept in ${where}.`,
  added: (names, where) => `New in commit ${where}: ${names}.`,
  swept: (names, where) => `Commit ${where} also holds changes to ${names} that were made outside its turns.`,
  uncommitted: (names, where) =>
    `Took the commits made during the turn off ${names}, and left their changes as edits. They are kept in ${where}.`,
  unstaged: (names, where) => `Unstaged ${names}. What was staged is kept in ${where}.`,
  branch_restored: (names, where) => `The agent moved the branch ${names}. It is put back from ${where}.`,
  branch_moved: (names, where) =>
    `The branch ${names} moved during the turn, and nothing checked that. It was at ${where}.`,
  stash_dropped: (names, where) => `${names} was dropped during the turn. It is kept in ${where}.`,
  branch_deleted: (names, where) => `The branch ${names} was deleted during the turn. It is kept in ${where}.`,
}

const mostNamed = 10

export const sentenceOf = ({ kind, names, count, where }: FileNote): string => {
  const more = count > mostNamed ? ` and ${count - mostNamed} more` : ""
  return sentences[kind](names.slice(0, mostNamed).join(", ") + more, where)
}
