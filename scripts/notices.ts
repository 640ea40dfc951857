// The licences of the packages that a bundle contains, which must travel with it.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

/** One text for the packages that these bundled modules come from. */
export const notices = (moduleIds: ReadonlyArray<string>): string => {
  const folders = new Set(moduleIds.flatMap((id) => /^\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []))
  const entries = [...folders].map((folder) => {
    const name = folder.replace(/^.*\/node_modules\//, "")
    const file = readdirSync(folder).find((candidate) => /^licen[cs]e/i.test(candidate))
    const text = file === undefined ? "Its package ships no licence file." : readFileSync(join(folder, file), "utf8")
    return `== ${name} ==\n\n${text.trim()}\n`
  })
  return ["This build contains code from the following packages.\n", ...entries.sort()].join("\n")
}
