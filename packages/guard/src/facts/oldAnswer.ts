/** What a new call gained when its answer holds nothing new: it confirmed an action, or asked an old question. */
import { hashText, mix, small } from "./hash.ts"
import type { Intent } from "./intent.ts"
import { type Novelty, screenLines } from "./novelty.ts"
import { type Output, ownLines } from "./output.ts"
import { hasSeen, type Seen } from "./seen.ts"

/** An answer this short may do no more than confirm an action. */
export const receiptChars = 600
/** An answer this short is a value, which different questions may well share. */
const valueChars = 40
const wordChars = 16

/** Commands that print their own words or nothing, and have no effect. */
const inert =
  /^(?:\S*sh -l?c )?(?:\s*(?:\w+ -[ce] .(?:print|console\.log)\(["'][^()]*["']\).|(?:echo|printf|Write-(?:Host|Output)|true|:)(?: [^$`|>;&\n]*)?|pwd|cd (?:\.|\S+(?= &&))|sleep 0|exit 0|#.*)\s*(?:;|&&|\n|$))+$/
const affirms = /\b(?:ok|done|success\w*|[23]0\d)\b/i
const confirms = /\b(?:true|sent|set|written|[a-z]{2,}ed)\b|^\W*[{}]|[^ -~\t…]/i
const path = /^[^\s:]*[./][^\s:]*$/
const address = /\bhttps?:\/\//
const sends = /POST|PUT|PATCH|DELETE|--data| -[dFT] /
const option = /^\S+|(?<= )--?[a-z][\w-]*|[|>]/gi

/** One action on many things keeps its program and options. A question that is put another way changes them. */
export const formKey = ({ excerpt }: Intent, { residueDigest }: Output): number =>
  small(mix(hashText(excerpt.match(option)?.join(" ") ?? ""), residueDigest))

export interface OldAnswer {
  readonly intent: Intent
  readonly output: Output
  readonly error: boolean
  readonly novelty: Novelty
  /** One of the latest calls had this very answer. */
  readonly again: boolean
}

export const gainOfOldAnswer = (
  seen: Seen,
  { intent, output, error, novelty, again }: OldAnswer,
): "receipt" | "miss" | "echo" | "retry" | "nothing" => {
  if (intent.change === "command" || (intent.shell && inert.test(intent.excerpt))) return "retry"
  const onlyNumbersDiffer = hasSeen(seen, intent.shape)
  if (output.blank) {
    if (!error && intent.looks === "no" && output.chars === 0) return "receipt"
    return onlyNumbersDiffer ? "nothing" : "miss"
  }
  // A warning that every run prints is not the answer when something new follows it.
  if (!error && output.goesOn && !hasSeen(seen, output.lines.at(-1) ?? 0)) return "miss"
  // A file may speak of errors without being one.
  const content = intent.looks === "read" && output.lines.length >= screenLines
  if (error || (output.troubled && !content)) return "nothing"
  const own = ownLines(output)
  const says = own > 0 && output.chars > wordChars
  // Two files may well be equal, but not two pictures, the pages at two addresses, or a page after two clicks.
  const affirmed = affirms.test(output.verdict)
  const fetched = says && address.test(intent.excerpt) && !sends.test(intent.excerpt)
  const page = fetched && (output.lines.length > 1 || (novelty === "none" && !affirmed))
  const unmoved = intent.refers && onlyNumbersDiffer && own > 3
  if (again && (output.pictured || page || unmoved)) return "retry"
  if (intent.looks === "no") {
    if (output.chars > receiptChars) return "nothing"
    if (intent.remark || (own === 0 && !intent.excerpt.includes("&& echo"))) return "echo"
    if (intent.refers && onlyNumbersDiffer) return "miss"
    // An answer that names what was done, or says that it was done, is a receipt.
    if (!again) return "receipt"
    if (intent.shell && !hasSeen(seen, formKey(intent, output))) return "retry"
    return !says || novelty === "echo" || affirmed || confirms.test(output.verdict)
      ? "receipt"
      : intent.shell
        ? "echo"
        : "retry"
  }
  // Different names may well be found in one file.
  if (intent.looks === "search" && own <= 2 && path.test(output.verdict)) return "miss"
  if (intent.looks === "search" && !intent.shell && again && says && novelty === "none") return "nothing"
  // Under a heading that quotes the query, old hits are still old hits.
  const headed = intent.looks === "search" && own > 2
  if ((novelty === "echo" && !headed && !intent.pages) || output.chars <= valueChars) return "miss"
  // Two searches with one answer were the same search.
  return intent.looks === "read" && !onlyNumbersDiffer ? "miss" : "nothing"
}
