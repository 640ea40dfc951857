/** Finds which of a plan's items are the todos of an earlier import, through rewording and renumbering. */
import { createHash } from "node:crypto"
import { type Todo, isFinished } from "../Todo.ts"
import type { Item, Source } from "./Reading.ts"

export const digestOf = (content: string | Uint8Array): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 16)

export const digestOfSource = ({ files }: Source): string =>
  digestOf(files.map(({ bytes, moved = "" }) => moved + digestOf(bytes)).join())

/** Spacing, emphasis and quotes change when an editor rewraps or strikes an item, and it is still the same item. */
export const wordingOf = (text: string): string => digestOf(text.normalize("NFKC").replace(/\s|~~|\*\*|['"‘’“”]/g, ""))

export const withoutNumber = (text: string): string =>
  text.replace(/^\W{0,3}(?:T\d+[a-z]?|(?:[a-z]+ \d[\w.]*[:.]|\d+\.[\d.]*))\W{0,3}\s/i, "")

const placeOf = (context = ""): string => /^Under: .*/.exec(context)?.[0] ?? ""

const filler = new Set("a an the to of in on for and or with it its is add create write implement make".split(" "))

/** Scripts that put no spaces between words are cut into pairs of characters. */
const wordsOf = (text: string): ReadonlySet<string> => {
  const words =
    withoutNumber(text.slice(0, 600))
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  const parts = words.flatMap((word) =>
    /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(word)
      ? Array.from(word.slice(1), (_, index) => word.slice(index, index + 2))
      : [word.replace(/(?<=\p{L}{3})(ing|ed|es|e|s)$/u, "")],
  )
  const telling = parts.filter((word) => !filler.has(word) && !filler.has(`${word}e`))
  return new Set(telling.length > 0 ? telling : parts)
}

/** One letter was added, left out or changed, or two changed places. */
const isTypo = (a: string, b: string): boolean => {
  if (Math.min(a.length, b.length) < 4 || /\d/.test(a + b)) return false
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  const [x, y] = [a.slice(at), b.slice(at)]
  return x.slice(1) === y.slice(1) || x.slice(1) === y || x === y.slice(1) || `${x[1]}${x[0]}${x.slice(2)}` === y
}

/** From 0 to 1. `replaces` says that each has a word that the other lacks. */
const likeness = (a: ReadonlySet<string>, b: ReadonlySet<string>) => {
  const others = [...b].filter((word) => !a.has(word))
  const shared = [...a].filter((word) => b.has(word) || others.some((other) => isTypo(word, other))).length
  return { score: (2 * shared) / (a.size + b.size || 1), replaces: shared < a.size && shared < b.size }
}

/** Taking new work for a finished todo would lose it, so that takes the closest likeness. */
const isRewording = (item: Item, todo: Todo, { score, replaces }: ReturnType<typeof likeness>, inPlace: boolean) => {
  if (isFinished(todo) && !item.done) return replaces ? score >= 0.85 : score >= 0.5
  return score >= (inPlace ? 0.3 : 0.6)
}

/** For each entry of a list, the ids of the nearest todos before and after it that have been matched. */
const neighboursIn = <A>(list: ReadonlyArray<A>, matched: (entry: A) => Todo | undefined) => {
  const nearest = (entries: ReadonlyArray<A>) => {
    let id: string | undefined
    return new Map(entries.map((entry) => [entry, (id = matched(entry)?.todo_id ?? id)]))
  }
  return { before: nearest(list), after: nearest(list.toReversed()) }
}

/** What tells items of equal wording apart once one was added or deleted, from the surest to none at all. */
const clues = [["before", "after"], ["before"], ["after"], []] as const

/** How far apart, among the items and todos without a match, a rewording is looked for. */
const reach = 40

/**
 * The todo of each item that has one. `todos` are in the plan's earlier order. Only the todos in `own`, which came from
 * this very file, are found by anything but their wording. With `namesItems` an id stays with its item.
 */
export const match = (
  items: ReadonlyArray<Item>,
  todos: ReadonlyArray<Todo>,
  own: ReadonlySet<Todo>,
  namesItems: boolean,
): ReadonlyMap<Item, Todo> => {
  const found = new Map<Item, Todo>()
  const taken = new Set<Todo>()
  const pair = (item: Item, todo: Todo | undefined) => {
    if (todo === undefined || found.has(item) || taken.has(todo)) return
    found.set(item, todo)
    taken.add(todo)
  }
  const grouped = (among: ReadonlyArray<Todo>, keyOf: (todo: Todo) => string | undefined) =>
    Map.groupBy(
      among.filter((todo) => !taken.has(todo)),
      keyOf,
    )
  const by = (ofItem: (item: Item) => string | undefined, ofTodo: (todo: Todo) => string | undefined) => {
    const waiting = grouped(todos, ofTodo)
    waiting.delete(undefined)
    if (waiting.size === 0) return
    const unequal: Array<readonly [ReadonlyArray<Item>, ReadonlyArray<Todo>]> = []
    const left = items.filter((item) => !found.has(item))
    for (const [key, alike] of Map.groupBy(left, ofItem)) {
      const others = waiting.get(key) ?? []
      if (others.length === alike.length) alike.forEach((item, at) => pair(item, others[at]))
      else if (others.length > 0) unequal.push([alike, others])
    }
    if (unequal.length === 0) return
    const ofItems = neighboursIn(items, (item) => found.get(item))
    const ofTodos = neighboursIn(todos, (todo) => (taken.has(todo) ? todo : undefined))
    for (const [alike, others] of unequal) {
      for (const sides of clues) {
        const there = grouped(others, (todo) => sides.map((side) => ofTodos[side].get(todo)).join())
        for (const item of alike.filter((each) => !found.has(each))) {
          const rivals = there.get(sides.map((side) => ofItems[side].get(item)).join()) ?? []
          // Taking an open item for a finished todo would lose work.
          const at = rivals.findIndex((todo) => isFinished(todo) === item.done)
          pair(item, rivals.splice(Math.max(0, at), 1)[0])
        }
      }
    }
  }
  const keyOf = (todo: Todo) => todo.plan_key?.split("-")[0]
  by(
    (item) => `${wordingOf(item.text)} ${item.id} ${placeOf(item.context)}`,
    (todo) => `${keyOf(todo)} ${todo.plan_item?.id} ${placeOf(todo.context)}`,
  )
  by((item) => wordingOf(item.text), keyOf)
  by(
    (item) => wordingOf(withoutNumber(item.text)),
    (todo) => (own.has(todo) ? wordingOf(withoutNumber(todo.text)) : undefined),
  )
  // A finished todo's id may have gone to new work, when the file was written anew.
  if (namesItems)
    by(
      (item) => item.id,
      (todo) => (own.has(todo) && !isFinished(todo) ? todo.plan_item?.id : undefined),
    )

  // What is left lies in gaps, each after an item that was found.
  let gap: Todo | undefined
  const lost = todos.flatMap((todo) => {
    if (taken.has(todo)) gap = todo
    return taken.has(todo) || !own.has(todo) ? [] : [{ todo, gap, words: wordsOf(todo.text) }]
  })
  if (lost.length === 0) return found
  gap = undefined
  const fresh = items.flatMap((item) => {
    gap = found.get(item) ?? gap
    return found.has(item) ? [] : [{ item, gap, words: wordsOf(item.text) }]
  })
  const candidates = fresh.flatMap(({ item, gap, words }, index) =>
    lost.slice(Math.max(0, index - reach), index + reach).flatMap((old) => {
      const hasSameId = item.id !== undefined && item.id === old.todo.plan_item?.id
      if (namesItems && item.id !== undefined && !hasSameId) return []
      const alike = likeness(words, old.words)
      const inPlace = hasSameId || gap === old.gap
      return isRewording(item, old.todo, alike, inPlace)
        ? [{ item, todo: old.todo, score: alike.score + (inPlace ? 0.05 : 0) }]
        : []
    }),
  )
  for (const { item, todo } of candidates.toSorted((a, b) => b.score - a.score)) pair(item, todo)
  return found
}
