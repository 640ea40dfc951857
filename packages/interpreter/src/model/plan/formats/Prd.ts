/** Ralph's `prd.json`: an object with `userStories`, or a bare list of features. */
import { Effect, Predicate, Schema } from "effect"
import { invalid } from "../../Check.ts"
import type { Read } from "../Lists.ts"
import { type Item, type Reading, clip, clipBody, limits, noteOnIds, paragraphs } from "../Reading.ts"
import { Id, bulleted, decode, entries, labelled, listOf, maybe, priorityOf, stateOf, words } from "../Records.ts"

const yesOrNo = maybe(Schema.Literals([true, false, "true", "false", 1, 0]))

const Story = Schema.Struct({
  id: maybe(Id),
  title: words,
  description: words,
  category: words,
  acceptanceCriteria: entries,
  acceptance_criteria: entries,
  steps: entries,
  notes: entries,
  priority: maybe(Id),
  dependsOn: entries,
  depends_on: entries,
  dependencies: entries,
  passes: yesOrNo,
  complete: yesOrNo,
  completed: yesOrNo,
  status: words,
})

const Stories = Schema.Array(Schema.Unknown)
const Prd = Schema.Struct({
  project: Schema.optional(Schema.Unknown),
  name: words,
  description: words,
  userStories: Schema.optional(Stories),
  stories: Schema.optional(Stories),
  features: Schema.optional(Stories),
  tasks: Schema.optional(Stories),
})

const isStory = (value: unknown): boolean =>
  ["passes", "complete", "steps", "acceptanceCriteria"].some((key) => Predicate.hasProperty(value, key))

export const matches = (value: unknown): boolean => {
  if (Array.isArray(value)) return value.some(isStory)
  if (!Predicate.isObject(value)) return false
  const hasPasses = (list: unknown) => Array.isArray(list) && list.some((each) => Predicate.hasProperty(each, "passes"))
  return "userStories" in value || [value.stories, value.features, value.tasks].some(hasPasses)
}

export const read = Effect.fnUntraced(function* (value: unknown, name: string): Read<Reading> {
  const prd = yield* decode(Prd, Array.isArray(value) ? { userStories: value } : value, name)
  const ranked: Array<{ readonly item: Item; readonly rank: number }> = []
  const cancelled: Array<string> = []
  const unknown = new Set<string>()
  let statesDependencies = false
  for (const [index, entry] of (prd.userStories ?? prd.stories ?? prd.features ?? prd.tasks ?? []).entries()) {
    const where = `${name}, story ${index + 1}`
    const story = yield* decode(Story, entry, where)
    const id = story.id?.toString()
    const title = story.title?.trim()
    const text = title || story.description?.trim()
    if (!text) return yield* invalid("malformed_plan", `${where} has no title or description.`, "Give it one.")
    const passes = story.passes ?? story.complete ?? story.completed
    const state = passes === true || passes === "true" || passes === 1 ? "done" : stateOf(story.status, unknown)
    if (state === "cancelled") {
      cancelled.push(id ?? text)
      continue
    }
    const needs = story.dependsOn ?? story.depends_on ?? story.dependencies
    statesDependencies ||= Predicate.isNotNullish(needs)
    const criteria = listOf(story.acceptanceCriteria ?? story.acceptance_criteria)
    const rank = Number(story.priority ?? NaN)
    const context = paragraphs([
      story.category && `Under: ${story.category}`,
      title && story.description?.trim(),
      bulleted("Acceptance criteria", criteria),
      bulleted("Steps", listOf(story.steps)),
      labelled("Notes", listOf(story.notes).join("\n")),
    ])
    const priority = Number.isNaN(rank) ? priorityOf(story.priority) : undefined
    const item = { id, text, criteria, priority, where, context: clipBody(context), needs: listOf(needs) }
    ranked.push({
      item: { ...item, done: state === "done" && passes !== false, optional: state === "optional" },
      rank: Number.isNaN(rank) ? Number(priority?.[1] ?? Number.MAX_SAFE_INTEGER) : rank,
    })
  }
  const unranked = ranked.filter(({ rank }) => rank === Number.MAX_SAFE_INTEGER).map(({ item }) => item.id ?? item.text)
  return {
    title: Predicate.isString(prd.project) ? prd.project : (prd.name ?? undefined),
    rules: prd.description ? clip(prd.description, limits.rulesCharacters) : undefined,
    unit: "each story, in the order of its priority",
    items: ranked.toSorted((a, b) => a.rank - b.rank).map(({ item }) => item),
    ordered: !statesDependencies,
    cancelled,
    notes: [
      ...noteOnIds(unranked.length < ranked.length ? unranked : [], "no priority that is known, so put last."),
      ...noteOnIds(cancelled, "cancelled, so left out."),
      ...noteOnIds([...unknown], "not a known status, so read as open."),
    ],
  }
})
