/** One file's patch, with line numbers and the changed words marked. It is loaded with the first diff. */
import { type StructuredPatchHunk, diffWordsWithSpace, parsePatch } from "diff"
import type { ComponentChildren, VNode } from "preact"
import { useMemo, useState } from "preact/hooks"
import { count, plural } from "../words.ts"

interface Line {
  readonly kind: "hunk" | "added" | "removed" | "same"
  readonly text: string
  readonly before?: number
  readonly after?: number
  /** The line that it replaces or is replaced by. */
  twin?: string | undefined
}

/** Where as many lines come as go, each is taken to replace one. */
const pair = (lines: ReadonlyArray<Line>): void => {
  let removed: Array<Line> = []
  let added: Array<Line> = []
  for (const line of [...lines, undefined]) {
    if (line?.kind === "removed") removed.push(line)
    else if (line?.kind === "added") added.push(line)
    else {
      for (const [index, old] of removed.length === added.length ? removed.entries() : []) {
        const replacement = added[index]
        if (replacement) [old.twin, replacement.twin] = [replacement.text, old.text]
      }
      ;[removed, added] = [[], []]
    }
  }
}

const linesOf = ({ oldStart, newStart, lines: texts }: StructuredPatchHunk): ReadonlyArray<Line> => {
  let [before, after] = [oldStart, newStart]
  const lines = texts.map((text): Line => {
    if (text.startsWith("+")) return { kind: "added", text, after: after++ }
    if (text.startsWith("-")) return { kind: "removed", text, before: before++ }
    return text.startsWith("\\") ? { kind: "hunk", text } : { kind: "same", text, before: before++, after: after++ }
  })
  pair(lines)
  return lines
}

const parse = (patch: string): ReadonlyArray<Line> => {
  try {
    return parsePatch(patch)
      .flatMap(({ hunks }) => hunks)
      .flatMap((hunk, index): ReadonlyArray<Line> => [
        ...(index > 0 || hunk.newStart > 1 ? [{ kind: "hunk", text: "⋯" } as const] : []),
        ...linesOf(hunk),
      ])
  } catch {
    // A patch that was cut for its size does not add up, and is shown as it is.
    return patch.split("\n").map((text) => ({ kind: "same", text }))
  }
}

const marked = ({ kind, text, twin }: Line): ComponentChildren => {
  if (twin === undefined || text.length + twin.length > 1000) return text
  const [old, now] = kind === "added" ? [twin, text] : [text, twin]
  const words = diffWordsWithSpace(old.slice(1), now.slice(1)).filter((word) =>
    kind === "added" ? !word.removed : !word.added,
  )
  return [text[0], words.map(({ value, added, removed }) => (added || removed ? <mark>{value}</mark> : value))]
}

const atOnce = 500

export const Patch = ({ patch }: { readonly patch: string }): VNode => {
  const lines = useMemo(() => parse(patch), [patch])
  const [shown, setShown] = useState(atOnce)
  const hidden = lines.length - shown
  const rows = useMemo(
    () =>
      lines.slice(0, shown).map((line) => (
        <div class={line.kind} data-before={line.before} data-after={line.after}>
          <span>{marked(line)}</span>
        </div>
      )),
    [lines, shown],
  )
  if (lines.length === 0) return <p class="muted patch-note">No line changed.</p>
  return (
    <>
      <div class="patch mono">{rows}</div>
      {hidden > 0 && (
        <div class="buttons patch-note" data-repeats>
          <span class="muted grow">{plural(hidden, "more line")}</span>
          {hidden > atOnce && (
            <button type="button" onClick={() => setShown(shown + atOnce)}>
              Show {count(atOnce)} more
            </button>
          )}
          <button type="button" onClick={() => setShown(lines.length)}>
            Show all
          </button>
        </div>
      )}
    </>
  )
}
