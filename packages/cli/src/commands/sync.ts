import { Effect } from "effect"
import { listed } from "@loopx/interpreter/internal"
import * as Settings from "../lark/Settings.ts"
import * as Sync from "../lark/Sync.ts"
import { command, group } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import { layerClient } from "../shell/http.ts"
import { dryRunFlag, goalFlag, withGoal } from "../shell/project.ts"

const describe = ({ dry_run, fields_added, created, updated, duplicated, unchanged }: Sync.Report): string => {
  const [add, update] = dry_run ? ["Would add", "Would update"] : ["Added", "Updated"]
  const lines: ReadonlyArray<readonly [string, ReadonlyArray<string>]> = [
    [`${add} fields`, fields_added],
    [`${add} rows`, created],
    [`${update} rows`, updated],
    ["In more than one row (delete the copies in Lark)", duplicated],
  ]
  return [
    ...lines.filter(([, names]) => names.length > 0).map(([label, names]) => `${label}: ${listed(names)}`),
    `${created.length} new, ${updated.length} changed, ${unchanged} already current.`,
  ].join("\n")
}

const lark = command("lark", {
  description:
    "Show the goal's todos in a Lark Base table, for a Kanban view. It adds the fields and rows that are missing and " +
    "updates those that differ. LARK_APP_ID and LARK_APP_SECRET name the app that writes.",
  examples: [
    'loopx sync lark --table "https://example.larksuite.com/base/APP_TOKEN?table=TABLE_ID"',
    "loopx sync lark --dry-run",
  ],
  flags: {
    table: textFlag("table", "URL", "The table's address, or APP_TOKEN/TABLE_ID. Default: LARK_TABLE"),
    ...goalFlag,
    ...dryRunFlag,
  },
  run: (input) =>
    withGoal(input, (caller) =>
      Effect.flatMap(Settings.read(input.table), (settings) => Sync.sync(caller, settings)),
    ).pipe(Effect.provide(layerClient)),
  text: describe,
})

export default group("sync", "Copy a goal's public state to another tool.", [lark])
