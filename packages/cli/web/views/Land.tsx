/** Landing a goal: merging its branch, or opening a pull request. */
import type { Landing } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, post } from "../api.ts"
import { Icon } from "../parts/Icon.tsx"
import { Dialog, useAction } from "../parts/actions.tsx"
import { Notice, Problem, Prose } from "../parts/basics.tsx"
import { count, plural } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

interface Props extends OfGoal {
  readonly summary: Landing.Summary
}

type Landed = Landing.Merged | Landing.Opened

const resultOf = (landed: Landed): string => {
  if ("url" in landed) return landed.updated ? "The pull request is up to date." : "The pull request is open."
  return landed.merged ? `Landed on ${landed.base}.` : `${landed.base} had all of it already.`
}

const LandDialog = ({ goal, summary, onClose }: Props & { readonly onClose: () => void }): VNode => {
  const { error, busy, run } = useAction()
  const [landed, setLanded] = useState<Landed>()
  const [{ branch, files, read_first, other_commits, without_final_review, open }] = useState(summary)
  const land = (how: string): void =>
    run(() => post<Landed>(goalPath(goal.goal_id, `/landing/${how}`)), resultOf, setLanded)
  const cautions = [
    read_first.length > 0 && `${count(read_first.length)} of the todos came with something to read first.`,
    other_commits.length > 0 && `The branch has ${plural(other_commits.length, "commit")} that no turn delivered.`,
    without_final_review > 0 && `No final review has read ${plural(without_final_review, "delivered todo")}.`,
    open.length > 0 && `The goal has ${plural(open.length, "todo")} left, which can land later.`,
    branch && branch.behind > 0 && `${branch.base} has gained ${plural(branch.behind, "commit")} since the goal began.`,
  ].filter(Boolean)
  return (
    <Dialog title="Land the goal" onClose={onClose}>
      {landed ? (
        <>
          <p class="question">{resultOf(landed)}</p>
          {"url" in landed && landed.url?.startsWith("https://") && <a href={landed.url}>{landed.url}</a>}
          {landed.kept_refs.length > 0 && (
            <p class="muted">Files that were in no commit are kept under {landed.kept_refs.join(", ")}.</p>
          )}
        </>
      ) : (
        <>
          <p>
            <Prose
              text={`\`${branch?.name}\` has ${plural(branch?.ahead ?? 0, "commit")} for \`${branch?.base}\`, with changes to ${plural(files.length, "file")}. A merge goes ahead only if the checks pass on the result. A pull request pushes the branch.`}
            />
          </p>
          {cautions.length > 0 && <Notice tone="warn">{cautions.join(" ")}</Notice>}
          <Problem error={error} />
          <div class="buttons end">
            <span class="muted grow" role="status">
              {busy && "Landing. The checks may take a while."}
            </span>
            <button type="button" aria-disabled={busy} onClick={() => land("pull-request")}>
              Open a pull request
            </button>
            <button type="button" class="primary" aria-disabled={busy} onClick={() => land("merge")}>
              Merge
            </button>
          </div>
        </>
      )}
    </Dialog>
  )
}

export const Land = (props: Props): VNode => {
  const [open, setOpen] = useState(false)
  return (
    <>
      {(props.summary.branch?.ahead ?? 0) > 0 && (
        <button type="button" class="primary" onClick={() => setOpen(true)}>
          <Icon name="merge" /> Land
        </button>
      )}
      {open && <LandDialog {...props} onClose={() => setOpen(false)} />}
    </>
  )
}
