// Snapshots of the libraries' public API: the declarations without comments, so that a change to them shows in a diff.
import { globSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { Schema } from "effect"
import { build } from "rolldown"
import { dts } from "rolldown-plugin-dts"
import { pageName } from "./api-reference.ts"

const decodeManifest = Schema.decodeUnknownSync(
  Schema.fromJsonString(
    Schema.Struct({
      name: Schema.String,
      exports: Schema.optional(
        Schema.Record(
          Schema.String,
          Schema.Union([Schema.String, Schema.Struct({ types: Schema.optional(Schema.String) })]),
        ),
      ),
    }),
  ),
)

const rollUp = async (declarations: string): Promise<string> => {
  const { output } = await build({
    input: declarations,
    cwd: dirname(declarations),
    external: (id) => !/^[./]/.test(id),
    plugins: [dts({ dtsOnly: true, generator: "oxc", tsconfig: false })],
    write: false,
  })
  return output[0].code
    .replace(/^ *\/\*\*[\s\S]*?\*\/\n?/gm, "")
    .replace(/^\/\/#(?:end)?region.*\n/gm, "")
    .trimEnd()
}

/** The declaration file of each published entry point, by its specifier. */
export const entriesOf = (root: string): Record<string, string> => {
  const entries: Record<string, string> = {}
  for (const file of globSync(join(root, "packages/*/package.json")).sort()) {
    const { name, exports = {} } = decodeManifest(readFileSync(file, "utf8"))
    for (const [subpath, target] of Object.entries(exports)) {
      if (typeof target === "string" || target.types === undefined || subpath === "./internal") continue
      entries[name + subpath.slice(1)] = join(dirname(file), target.types)
    }
  }
  return entries
}

/** A snapshot for each entry point, by its path. Reads the declarations of the last build. */
export const apiReports = async (entries: Readonly<Record<string, string>>): Promise<Record<string, string>> => {
  const pages: Record<string, string> = {}
  for (const [specifier, file] of Object.entries(entries)) {
    pages[`scripts/api/${pageName(specifier)}.txt`] = await rollUp(file)
  }
  return pages
}
