/** Every file that a turn changed. A file's patch is read when it is opened. */
import type { ChangedFile, Turn } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import type { Patch } from "../parts/Patch.tsx"
import { Await, Badge } from "../parts/basics.tsx"
import { type Label, count, plural } from "../words.ts"

interface Props {
  readonly goalId: string
  readonly turnId: string
}

const Counts = ({ insertions, deletions }: Pick<ChangedFile, "insertions" | "deletions">): VNode => (
  <span class="marks counts">
    <span class="mark good">+{count(insertions)}</span> <span class="mark bad">−{count(deletions)}</span>
  </span>
)

export const Size = ({ diff }: { readonly diff: NonNullable<Turn["diff"]> }): VNode => (
  <span class="line size">
    <span class="muted">{plural(diff.files, "file")}</span> <Counts {...diff} />
  </span>
)

const statuses: Record<ChangedFile["status"], ReadonlyArray<Label>> = {
  added: [{ text: "Added", tone: "good" }],
  deleted: [{ text: "Deleted", tone: "bad" }],
  renamed: [{ text: "Renamed", tone: "accent" }],
  modified: [],
}

const modes: Record<string, string> = { 100755: "Executable", 120000: "Link", 160000: "Submodule" }

const modeOf = ({ old_mode, new_mode }: ChangedFile): string | undefined => {
  if (old_mode === undefined || new_mode === undefined) return modes[new_mode ?? old_mode ?? ""]
  if (old_mode === new_mode) return undefined
  return new_mode in modes ? `Now ${modes[new_mode]?.toLowerCase()}` : `No longer ${modes[old_mode]?.toLowerCase()}`
}

const FilePatch = ({ goalId, turnId, path }: Props & { readonly path: string }): VNode => {
  const query = useQuery<{ readonly diff: string }>(goalPath(goalId, `/turns/${turnId}/diff`, { path }), { version: 0 })
  const [parts, setParts] = useState<{ readonly Patch: typeof Patch }>()
  useEffect(() => void import("../parts/Patch.tsx").then(setParts), [])
  return <Await query={parts ? query : {}}>{({ diff }) => parts && <parts.Patch patch={diff} />}</Await>
}

const File = ({
  file,
  atFirst,
  ...props
}: Props & { readonly file: ChangedFile; readonly atFirst: boolean }): VNode => {
  const [open, setOpen] = useState(atFirst)
  const mode = modeOf(file)
  return (
    <li>
      <button type="button" class="row file" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        <span class="mono path">
          {file.old_path && <span class="muted">{file.old_path} → </span>}
          {file.path}
        </span>
        {statuses[file.status].map((label) => (
          <Badge {...label} />
        ))}
        {mode && <Badge text={mode} tone="warn" />}
        {file.binary ? <span class="muted counts">Binary</span> : <Counts {...file} />}
      </button>
      {open && file.binary && <p class="muted patch-note">A binary file has no lines to show.</p>}
      {open && !file.binary && <FilePatch {...props} path={file.path} />}
    </li>
  )
}

const sizeOf = ({ insertions, deletions }: ChangedFile): number => insertions + deletions

/** A small change opens at once. */
export const Changes = (props: Props): VNode => (
  <Await
    query={useQuery<{ readonly files: ReadonlyArray<ChangedFile> }>(
      goalPath(props.goalId, `/turns/${props.turnId}/files`),
      { version: 0 },
    )}
  >
    {({ files }) =>
      files.length === 0 ? (
        <p class="muted">No copy of its changes is left.</p>
      ) : (
        <ul class="card rows files" data-repeats>
          {files.map((file) => (
            <File
              key={file.path}
              {...props}
              file={file}
              atFirst={files.length <= 4 && sizeOf(file) > 0 && sizeOf(file) <= 120}
            />
          ))}
        </ul>
      )
    }
  </Await>
)
