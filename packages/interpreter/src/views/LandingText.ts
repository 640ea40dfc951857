/** The morning's summary in words: for a terminal, and as the body of a pull request. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { proofMeanings } from "../model/Assurance.ts"
import { compact, dollars, gradeMeanings, plural, span } from "../model/Words.ts"
import { type Opened, type Options, propose } from "../services/Landing.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { type Delivered, type Summary, summary as summarize } from "./LandingSummary.ts"
import { escaped } from "./Markdown.ts"
import { publicText } from "./Public.ts"

/** An item is a line, and the lines that go under it. */
type Item = ReadonlyArray<string>

interface Section {
  readonly title: string
  readonly items: ReadonlyArray<Item>
}

const given = (...parts: ReadonlyArray<string | false | null>): ReadonlyArray<string> =>
  parts.filter((part) => typeof part === "string" && part !== "").map(String)

const titleOf = ({ todo_id, text, commit }: Delivered): string =>
  `${todo_id}  ${text}${commit === null ? "" : `  (${commit.slice(0, 7)})`}`

/** A proof says more than a grade, where there is one. */
const backingOf = ({ grade, proof, review }: Delivered): string =>
  given(
    proof === null || proof === "none"
      ? `${grade.replace("_", " ")}: ${gradeMeanings[grade]}.`
      : `Proof: ${proofMeanings[proof]}.`,
    review?.verdict === "approved" && "The reviewer approved.",
  ).join(" ")

const itemOf = (item: Delivered): Item => {
  const { diff, cost_usd, note } = item
  const figures = given(
    diff !== null && `${plural(diff.files, "file")} +${diff.insertions} -${diff.deletions}`,
    cost_usd > 0 && dollars(cost_usd),
  )
  return given(
    titleOf(item),
    backingOf(item),
    figures.join(", "),
    note !== null && `The agent: ${Text.oneLine(note, 600)}`,
  )
}

const mostFiles = 40

const sectionsOf = (summary: Summary, isPublic: boolean): ReadonlyArray<Section> => {
  const { delivered, read_first, files, notes, closed_without_work, open, questions, usage, turns } = summary
  const byId = new Map(delivered.map((item) => [item.todo_id, item]))
  const fresh = delivered.filter(({ landed }) => !landed)
  const earlier = fresh.length > 0 ? delivered.length - fresh.length : 0
  const churn = (file: Summary["files"][number]): number => file.insertions + file.deletions
  const largest = new Set(files.toSorted((a, b) => churn(b) - churn(a)).slice(0, mostFiles))
  // Reasons and questions quote commands and their output.
  const listedItem = ({ todo_id, text, status, reason }: Summary["open"][number]): Item =>
    given(
      `${todo_id}  ${text}${status === "blocked" || status === "deferred" ? `  (${status})` : ""}`,
      !isPublic && reason,
    )
  const tokens = compact(usage.input_tokens + usage.output_tokens)
  const sections: ReadonlyArray<Section> = [
    {
      title: "Read first",
      items: read_first.flatMap((id) => byId.get(id) ?? []).map((item) => [titleOf(item), ...item.cautions]),
    },
    {
      title: "Commits that no turn delivered",
      items: summary.other_commits.map(({ commit, subject }) => [`${commit.slice(0, 7)}  ${subject}`]),
    },
    {
      title: "Delivered",
      items: [
        ...(fresh.length > 0 ? fresh : delivered).map(itemOf),
        ...(earlier > 0 ? [[`${plural(earlier, "todo")} landed earlier.`]] : []),
      ],
    },
    {
      title: "Files",
      items: [
        ...files
          .filter((file) => largest.has(file))
          .map((file) => [`${file.path}  +${file.insertions} -${file.deletions}`]),
        ...(files.length > mostFiles ? [[`and ${files.length - mostFiles} with smaller changes`]] : []),
      ],
    },
    { title: "The agents' notes", items: notes.map((note) => [note]) },
    { title: "Closed without a delivery", items: closed_without_work.map(listedItem) },
    { title: "Still open", items: open.map(listedItem) },
    { title: "Questions for you", items: isPublic ? [] : questions.map(listedItem) },
    {
      title: "Cost",
      items: [
        [`${dollars(usage.cost_usd)}, ${tokens} tokens and ${span(usage.time_ms)}, in ${plural(turns, "turn")}.`],
      ],
    },
  ]
  return sections.filter(({ items }) => items.length > 0)
}

const progressOf = ({ delivered, open, closed, check, final_review, without_final_review }: Summary): string =>
  given(
    `${delivered.length} of ${plural(delivered.length + open.length, "todo")} delivered${closed ? ", and the goal is closed" : ""}.`,
    final_review?.verdict === "approved" && "The reviewer approved the whole.",
    final_review?.verdict === "rejected" && "The reviewer found gaps in the whole, which became todos.",
    without_final_review > 0 &&
      ((final_review?.verdict ?? "none") === "none"
        ? "It has had no final review of the whole."
        : `That was before the last ${without_final_review === 1 ? "delivery" : `${without_final_review} deliveries`}.`),
    check === null ? "The goal has no check." : `The goal's check: ${Text.redact(check)}`,
  ).join(" ")

/** The summary as `loopx land` prints it. Every line of somebody's text is indented, so that none passes for a heading. */
export const plainText = (summary: Summary): string => {
  const lineOf = (line: string, at: number): string =>
    `${at === 0 ? "  " : "      "}${Text.printable(line).replace(/[\n\t]+/g, " ")}`
  const sections = sectionsOf(summary, false).map(({ title, items }) =>
    [title, ...items.flatMap((item) => item.map(lineOf))].join("\n"),
  )
  return [
    `${summary.goal_id}: ${Text.oneLine(summary.objective, 200)}\n${Text.oneLine(progressOf(summary), 300)}`,
    ...sections,
  ].join("\n\n")
}

/** GitHub takes 65,536 characters. */
const mostBytes = 60_000

/** The summary without credentials, local paths or questions. Its text mentions nobody, and makes no link or markup. */
export const markdown = (summary: Summary): string => {
  const safe = (line: string): string =>
    escaped(publicText(line, 1000))
      .replace(/@(?=\w)/g, "@\u200b")
      .replace(/^[#+=|-]/, "\\$&")
  const lines = [
    safe(progressOf(summary)),
    ...sectionsOf(summary, true).flatMap(({ title, items }) => [
      `\n## ${title}\n`,
      ...items.flatMap((item) => item.map((line, at) => `${at === 0 ? "" : "  "}- ${safe(line)}`)),
    ]),
  ]
  let bytes = 0
  const fitting = lines.filter((line) => (bytes += Buffer.byteLength(line) + 1) <= mostBytes)
  return `${fitting.join("\n")}\n${fitting.length < lines.length ? "\nThis is cut short. `loopx land` shows all of it.\n" : ""}`
}

/** Pushes the goal's branch, and opens a pull request through `gh` with the summary as its body. */
export const pullRequest = (caller: Caller, options: Options = {}): Request<Opened, Workspace> =>
  Effect.flatMap(summarize(caller, options), (summary) =>
    propose(caller, { ...options, title: publicText(summary.objective), body: markdown(summary) }),
  )
