/**
 * OpenCode's own history: a SQLite database, and before that a file for each message and part. A session is given as
 * JSON Lines in the shape of its export: the session's head, then a message a line.
 */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { basename, join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { pathToFileURL } from "node:url"

export interface StoredSession {
  readonly id: string
  readonly file: string
  /** When it was last written, in epoch milliseconds. */
  readonly written: number
  lines(): Iterable<string>
}

const messageLine = (info: string, parts: ReadonlyArray<string>) =>
  `{"info":${info},"parts":[${parts.join(",")}]}`.replace(/[\r\n]/g, "")

/** Even a read-only connection leaves log files behind. With no log there is no writer, and SQLite needs none. */
const open = (path: string) =>
  new DatabaseSync(existsSync(`${path}-wal`) ? path : new URL("?immutable=1", pathToFileURL(path)), { readOnly: true })

function* databaseLines(path: string, id: string, directory: string): Iterable<string> {
  const database = open(path)
  try {
    yield JSON.stringify({ info: { id, directory } })
    const parts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")
    const messages = database.prepare("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id")
    const rows = messages.all(id)
    for (const message of rows) {
      const own = parts.all(String(message.id)).map(({ data }) => String(data))
      yield messageLine(String(message.data), own)
    }
    // Version 2 keeps each message whole, in a table of its own.
    if (rows.length > 0 || !database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").get()) return
    const whole = "SELECT json_set(data, '$.id', id, '$.type', type) AS line FROM session_message WHERE session_id = ?"
    for (const { line } of database.prepare(`${whole} ORDER BY seq`).all(id)) yield String(line)
  } finally {
    database.close()
  }
}

/** The sessions in a database, each named `PATH#ID`. Throws if the file is not one of OpenCode's. */
export const sessionsInDatabase = (path: string): ReadonlyArray<StoredSession> => {
  const database = open(path)
  try {
    const rows = database.prepare("SELECT id, directory, time_updated FROM session ORDER BY time_created, id").all()
    return rows.map((row) => ({
      id: String(row.id),
      file: `${path}#${String(row.id)}`,
      written: Number(row.time_updated),
      lines: () => databaseLines(path, String(row.id), String(row.directory)),
    }))
  } finally {
    database.close()
  }
}

const pathsIn = (folder: string): ReadonlyArray<string> =>
  (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => !name.startsWith("."))
    .toSorted()
    .map((name) => join(folder, name))

function* storageLines(storage: string, folder: string): Iterable<string> {
  yield JSON.stringify({ info: { id: basename(folder) } })
  const messages = pathsIn(folder).map((path) => {
    const info = readFileSync(path, "utf8")
    // The clock in an id starts again every two years, so the names alone can mislead.
    return { id: basename(path, ".json"), info, created: Number(/"created":\s*(\d+)/.exec(info)?.[1] ?? 0) }
  })
  for (const { id, info } of messages.toSorted((a, b) => a.created - b.created)) {
    const parts = pathsIn(join(storage, "part", id)).map((path) => readFileSync(path, "utf8"))
    yield messageLine(info, parts)
  }
}

/** The sessions in a `storage` folder, each named by the folder of its messages. None, if it is some other folder. */
export const sessionsInStorage = (storage: string): ReadonlyArray<StoredSession> =>
  pathsIn(join(storage, "message"))
    .filter((folder) => basename(folder).startsWith("ses_"))
    .map((folder) => ({
      id: basename(folder),
      file: folder,
      written: statSync(folder).mtimeMs,
      lines: () => storageLines(storage, folder),
    }))
