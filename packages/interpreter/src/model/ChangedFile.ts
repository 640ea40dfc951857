/** One file of a turn's change, as `git show` tells it. */
import { Schema } from "effect"
import { text } from "./Fields.ts"

/** A file that a turn added, changed, deleted or renamed. Paths are from the project folder. */
export const ChangedFile = Schema.Struct({
  path: Schema.String,
  status: Schema.Literals(["added", "modified", "deleted", "renamed"]),
  /** Where a renamed file was. */
  old_path: text,
  /** Git's modes, such as `100644`, `100755` or `120000` for a link. Left out on a side that has no file. */
  old_mode: text,
  new_mode: text,
  insertions: Schema.Int,
  deletions: Schema.Int,
  binary: Schema.Boolean,
})
export type ChangedFile = typeof ChangedFile.Type
