import { globSync, readFileSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { expect, it } from "vitest"

const packages = resolve(import.meta.dirname, "../../packages")
const mayImport = {
  core: [],
  guard: ["core"],
  interpreter: ["core"],
  "pi-adapter": ["core", "guard", "interpreter"],
  cli: ["core", "guard", "interpreter", "pi-adapter"],
}

/** The specifiers in one file that cross a package boundary the wrong way. */
const trespasses = (file: string, source: string) => {
  const own = relative(packages, file).split("/")[0]
  const specifiers = [...source.matchAll(/(?:\bfrom|\bimport)\s*\(?\s*["']([^"'\s]+)["']/g)].map((match) => match[1])
  return specifiers.filter((specifier) => {
    if (specifier.startsWith(".")) return !resolve(dirname(file), specifier).startsWith(join(packages, own, "/"))
    // It is not published, so only code that is bundled may import it.
    if (specifier === "@loopx/interpreter/internal")
      return !/^(cli|pi-adapter\/src\/plugin)\//.test(relative(packages, file))
    if (specifier.startsWith("@loopx/")) return !mayImport[own].includes(specifier.split("/")[1])
    return own === "core" && !/^effect(\/|$)/.test(specifier)
  })
}

it.each(Object.keys(mayImport))("%s imports only the packages below it", (name) => {
  const files = globSync(join(packages, name, "src/**/*.{ts,tsx}"))
  expect(files).not.toEqual([])
  const found = files.flatMap((file) => trespasses(file, readFileSync(file, "utf8")).map((to) => `${file}: ${to}`))
  expect(found).toEqual([])
})

it("notices an import against the layering, however it is written", () => {
  const source = `import { a } from "@loopx/interpreter"; import("../../cli/src/main.ts"); import "@loopx/core"`
  expect(trespasses(join(packages, "guard/src/x.ts"), source)).toEqual(["@loopx/interpreter", "../../cli/src/main.ts"])
  expect(trespasses(join(packages, "pi-adapter/src/x.ts"), `import "@loopx/interpreter/internal"`)).toHaveLength(1)
})
