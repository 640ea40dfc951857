// Builds the dashboard's page into one flat folder, which is all that the page ever loads.
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "rolldown"

/** Gives the files that went into it, for the notices. */
export const buildPage = async (source: string, target: string): Promise<ReadonlyArray<string>> => {
  const { output } = await build({
    input: join(source, "main.tsx"),
    platform: "browser",
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    output: { dir: target, comments: false, minify: true },
  })
  const sheets = readdirSync(join(source, "styles")).sort()
  writeFileSync(join(target, "main.css"), sheets.map((name) => readFileSync(join(source, "styles", name))).join("\n"))
  for (const name of ["index.html", "icon.svg"]) copyFileSync(join(source, name), join(target, name))
  const font = fileURLToPath(import.meta.resolve("@fontsource-variable/inter/files/inter-latin-wght-normal.woff2"))
  copyFileSync(font, join(target, "inter.woff2"))
  return [font, ...output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : []))]
}
