/** spec-kit's `tasks.md`: `- [ ] T012 [P] [US1] text`, in phases. */
import { Effect } from "effect"
import type { Document, Section } from "../Document.ts"
import { type Read, nest, readingOf } from "../Lists.ts"
import type { Reading } from "../Reading.ts"
import { boxesIn } from "./Checklist.ts"

const numbered = /^(?:~~)?[*[]{0,3}(T\d{2,5}(?:[a-z]|[.-]\d+)?)\b/
const parallel = /^(\S+ (?:\[[^\]]{1,20}\] ?){0,3}?)\[P\] ?/

export const matches = (document: Document): boolean => {
  const boxes = boxesIn(document)
  const tasks = boxes.filter(({ text }) => numbered.test(text)).length
  return tasks >= 3 || tasks > boxes.length / 2
}

/** From `(depends on T003, T005-T007)`. */
const needsIn = (text: string, ids: ReadonlyArray<string>): ReadonlyArray<string> => {
  const [, list = ""] = /\bdepends on:? ((?:T\d+[a-z]?|and|[ ,&+–-]){1,400})/i.exec(text) ?? []
  return [...list.matchAll(/(T\d+[a-z]?)(?: ?[–-] ?(T\d+[a-z]?))?/g)].flatMap(([, from = "", to]) =>
    to === undefined ? [from] : [from, ...ids.filter((id) => id > from && id < to), to],
  )
}

export const read = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const nested = yield* nest(document, ({ box, emoji, text }) => box !== undefined && !emoji && numbered.test(text))
  const ids = nested.entries.flatMap(({ block, isUnit }) => (isUnit && numbered.exec(block.text)?.[1]) || [])
  let group: { readonly section: Section; readonly name: string | undefined } | undefined
  return readingOf(document, nested, "each checkbox with a T number", ({ block: { section } }, text) => {
    const id = numbered.exec(text)?.[1]
    group = !parallel.test(text) ? undefined : group?.section === section ? group : { section, name: id }
    return { id, text: text.replace(parallel, "$1"), group: group?.name, needs: needsIn(text, ids) }
  })
})
