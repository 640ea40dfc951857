import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, resolve } from "node:path"

/** Writes text and bytes as they are, and anything else as JSON. */
export const writeFiles = (folder: string, files: Record<string, unknown>) => {
  for (const [name, content] of Object.entries(files)) {
    const path = resolve(folder, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(
      path,
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    )
  }
}
