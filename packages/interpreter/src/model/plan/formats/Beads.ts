/** beads' `issues.jsonl`: an issue a line. Epics only group. */
import { Effect, Predicate, Schema } from "effect"
import type { Read } from "../Lists.ts"
import { type Item, type Reading, clip, clipBody, noteOnIds, paragraphs } from "../Reading.ts"
import { Id, criteriaIn, decode, labelled, maybe, priorityOf, stateOf, words } from "../Records.ts"

const Issue = Schema.Struct({
  id: Id,
  title: Schema.String,
  description: words,
  design: words,
  acceptance_criteria: words,
  notes: words,
  status: words,
  priority: maybe(Id),
  issue_type: words,
  dependencies: maybe(Schema.Array(Schema.Struct({ depends_on_id: Id, type: words }))),
})
type Issue = typeof Issue.Type

export const matches = (value: unknown): boolean =>
  Predicate.hasProperty(value, "id") && Predicate.hasProperty(value, "title") && !Predicate.hasProperty(value, "tasks")

const linksOf = (issue: Issue | undefined, type: string): ReadonlyArray<string> =>
  (issue?.dependencies ?? [])
    .filter((link) => (link.type ?? "blocks") === type)
    .map((link) => String(link.depends_on_id))

/** Everything that `next` leads to from an id, without the id itself. */
const reach = (from: string, next: (id: string) => ReadonlyArray<string>): ReadonlyArray<string> => {
  const found = new Set([from])
  for (const id of found) for (const other of next(id)) found.add(other)
  return [...found].slice(1)
}

export const read = Effect.fnUntraced(function* (
  records: ReadonlyArray<{ readonly value: unknown; readonly where: string }>,
): Read<Reading> {
  // After a merge an issue can have two lines, and the later one holds.
  const issues = new Map<string, Issue & { readonly where: string }>()
  const repeated = new Set<string>()
  for (const { value, where } of records) {
    const issue = yield* decode(Issue, value, where)
    if (issues.has(String(issue.id))) repeated.add(String(issue.id))
    issues.set(String(issue.id), { ...issue, where })
  }
  const isEpic = (id: string) => issues.get(id)?.issue_type?.toLowerCase() === "epic"
  const epicsOver = (id: string) => linksOf(issues.get(id), "parent-child").filter(isEpic)
  const members = Map.groupBy(
    [...issues.keys()].flatMap((id) => epicsOver(id).map((epic) => ({ epic, id }))),
    ({ epic }) => epic,
  )
  const unknown = new Set<string>()
  const items: Array<Item> = []
  const cancelled: Array<string> = []
  const elsewhere: Array<string> = []
  for (const [id, issue] of issues) {
    const state = stateOf(issue.status, unknown)
    if (state === "cancelled") cancelled.push(id)
    if (state === "cancelled" || isEpic(id)) continue
    const epics = reach(id, epicsOver)
    // What holds an epic holds its issues, and waiting for an epic is waiting for its issues.
    const needs = [id, ...epics]
      .flatMap((each) => linksOf(issues.get(each), "blocks"))
      .filter((need) => !epics.includes(need))
      .flatMap((need) =>
        isEpic(need) ? reach(need, (epic) => members.get(epic)?.map((each) => each.id) ?? []) : [need],
      )
      .filter((need) => !isEpic(need))
    const epic = issues.get(epics[0] ?? "")
    const own = paragraphs([
      issue.description?.trim(),
      labelled("Design", issue.design),
      labelled("Acceptance criteria", issue.acceptance_criteria),
      labelled("Notes", issue.notes),
    ])
    const isInside = (need: string) => !need.startsWith("external:")
    if (state !== "done" && !needs.every(isInside)) elsewhere.push(id)
    items.push({
      id,
      text: issue.title,
      done: state === "done",
      optional: state === "optional",
      priority: priorityOf(issue.priority),
      context: paragraphs([epic && `Under: ${epic.title}`, clip(epic?.description ?? "", 2000), clipBody(own)]),
      criteria: state === "done" ? [] : criteriaIn(clipBody(own)),
      needs: needs.filter(isInside),
      where: issue.where,
    })
  }
  return {
    unit: "each issue that is no epic",
    items,
    ordered: false,
    cancelled,
    notes: [
      ...noteOnIds([...issues.keys()].filter(isEpic), "epics, which only group."),
      ...noteOnIds(cancelled, "deleted, so left out."),
      ...noteOnIds([...repeated], "on several lines, of which the last was read."),
      ...noteOnIds(elsewhere, "a dependency on another project was ignored."),
      ...noteOnIds([...unknown], "not a known status, so read as open."),
    ],
  }
})
