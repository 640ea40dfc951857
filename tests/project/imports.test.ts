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

/** What each package's `src/` holds, lowest layer first. A part imports only itself and the lines above its own. */
const layers = {
  core: [
    "Errors.ts Machine.ts Trace.ts",
    "AgentHost.ts Explorer.ts Interpreter.ts Render.ts Subprocess.ts Text.ts",
    "Amounts.ts ModelFailure.ts",
    "ProcessHost.ts",
    "index.ts",
  ],
  guard: [
    "facts release settings.ts",
    "machines",
    "state.ts",
    "middleware.ts",
    "decide.ts",
    "interventions.ts",
    "onCall.ts onResult.ts onText.ts status.ts",
    "step.ts",
    "createGuard.ts",
    "replay.ts",
    "Guard.ts transcripts",
    "index.ts",
  ],
  interpreter: [
    "model",
    "machines",
    "store workspace",
    "facts",
    "writes",
    "services",
    "turn",
    "views",
    "api testing",
    "index.ts internal.ts",
  ],
  "pi-adapter": ["wiring.ts", "piEvents.ts", "PiHost.ts plugin", "index.ts"],
  cli: [
    "home.ts machines.ts",
    "shell",
    "control hook lark notify telemetry",
    "maintenance scan views",
    "hosts",
    "run",
    "heartbeat http mcp",
    "start",
    "demo",
    "commands",
    "frequent main.ts",
  ],
}

/** The folders of the interpreter's `workspace/`, lowest first. Its ports and layers lie beside them. */
const workspaceFolders = ["git", "recovery", "protection", "branch", "checkout", "worktree", "history", "landing"]

const specifiersIn = (source: string) =>
  [...source.matchAll(/(?:\bfrom|\bimport)\s*\(?\s*["']([^"'\s]+)["']/g)].map((match) => match[1])

const sourcesOf = (name: string) => globSync(join(packages, name, "src/**/*.{ts,tsx}"))

/** The specifiers in one file that cross a package boundary the wrong way. */
const trespasses = (file: string, source: string) => {
  const own = relative(packages, file).split("/")[0]
  return specifiersIn(source).filter((specifier) => {
    if (specifier.startsWith(".")) return !resolve(dirname(file), specifier).startsWith(join(packages, own, "/"))
    // It is not published, so only code that is bundled may import it.
    if (specifier === "@loopx/interpreter/internal")
      return !/^(cli|pi-adapter\/src\/plugin)\//.test(relative(packages, file))
    if (specifier.startsWith("@loopx/")) return !mayImport[own].includes(specifier.split("/")[1])
    return own === "core" && !/^effect(\/|$)/.test(specifier)
  })
}

const layerOf = (name: string, part: string) => layers[name].findIndex((layer) => layer.split(" ").includes(part))

/** The specifiers in one file that lead to a part of its own package that is not in a lower layer. */
const upward = (file: string, source: string) => {
  const [name, , own] = relative(packages, file).split("/")
  return specifiersIn(source).filter((specifier) => {
    if (!/^\..*\.tsx?$/.test(specifier)) return false
    const [part] = relative(join(packages, name, "src"), resolve(dirname(file), specifier)).split("/")
    return part !== own && (layerOf(name, part) < 0 || layerOf(name, part) >= layerOf(name, own))
  })
}

const findIn = (name: string, wrongImports: (file: string, source: string) => Array<string>) =>
  sourcesOf(name).flatMap((file) => wrongImports(file, readFileSync(file, "utf8")).map((to) => `${file}: ${to}`))

it.each(Object.keys(mayImport))("%s imports only the packages below it", (name) => {
  expect(sourcesOf(name)).not.toEqual([])
  expect(findIn(name, trespasses)).toEqual([])
})

it.each(Object.keys(layers))("%s gives each part a layer, and imports only from lower ones", (name) => {
  const parts = new Set(sourcesOf(name).map((file) => relative(packages, file).split("/")[2]))
  expect(new Set(layers[name].join(" ").split(" ")), "`layers` in this file lists what src/ holds").toEqual(parts)
  expect(findIn(name, upward)).toEqual([])
})

it("orders the workspace's folders, which know its ports and not its layers", () => {
  const workspace = join(packages, "interpreter/src/workspace")
  const partOf = (file: string) => relative(workspace, file).split("/")[0]
  const wrong = findIn("interpreter", (file, source) => {
    const own = partOf(file)
    if (own === ".." || own.endsWith(".ts")) return []
    const below = workspaceFolders.slice(0, workspaceFolders.indexOf(own) + 1)
    const allowed = ["..", "Workspace.ts", "Branches.ts", "Checker.ts", ...below]
    return specifiersIn(source).filter((to) => to[0] === "." && !allowed.includes(partOf(resolve(dirname(file), to))))
  })
  expect(wrong).toEqual([])
})

it("notices an import against the layering, however it is written", () => {
  const source = `import { a } from "@loopx/interpreter"; import("../../cli/src/main.ts"); import "@loopx/core"`
  expect(trespasses(join(packages, "guard/src/x.ts"), source)).toEqual(["@loopx/interpreter", "../../cli/src/main.ts"])
  expect(trespasses(join(packages, "pi-adapter/src/x.ts"), `import "@loopx/interpreter/internal"`)).toHaveLength(1)
})

it("notices an import of a higher layer, of a part in the same layer and of an unknown part", () => {
  const wrong = ["../../facts/Budget.ts", "../../workspace/git/Git.ts", "../../other/x.ts", "../../index.ts"]
  const source = [...wrong, "../Store.ts", "../../model/Words.ts"].map((to) => `import type { A } from "${to}"`)
  expect(upward(join(packages, "interpreter/src/store/sql/x.ts"), source.join("\n"))).toEqual(wrong)
})
