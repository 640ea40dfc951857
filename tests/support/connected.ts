/** A sandbox with a connected goal, for the tests of the control plane's commands. */
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { type Options, type Sandbox, sandbox } from "./cli.ts"

/** A command line's words. Single quotes keep a word together. */
export const words = (line: string): Array<string> =>
  [...line.matchAll(/'([^']*)'|(\S+)/g)].map(([, quoted, bare]) => quoted ?? bare)

export const goal = (flags = "", box: Sandbox = sandbox()) => {
  const json = (line: string, options?: Options) => box.json(words(line), options)
  const connected = json(`connect --objective 'Ship CSV export' ${flags}`)
  return {
    box,
    connected,
    json,
    error: (line: string, options?: Options) => box.error(words(line), options),
    text: (line: string, options?: Options) => box.run(words(line), options).stdout,
    /** Every row of every table. */
    stored: (): string => {
      const database = new DatabaseSync(join(box.dir, ".loopx/state.db"))
      const tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all()
      const rows = tables.map(({ name }) => database.prepare(`SELECT * FROM ${String(name)}`).all())
      database.close()
      return JSON.stringify(rows)
    },
  }
}
