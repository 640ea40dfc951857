/** A project's check and set-up, as its files suggest them. */
import { Option, Schema } from "effect"

export interface ProjectFiles {
  /** The files and folders at the top. */
  readonly names: ReadonlyArray<string>
  /** The text of those that are `telling`, and of the `memberManifests`. */
  readonly texts: Readonly<Record<string, string>>
  /** Beside a `package.json` in git: the paths of all files. */
  readonly paths?: ReadonlyArray<string>
  /** The folder above, if it is in the same repository, and this one's name there. */
  readonly parent?: { readonly files: ProjectFiles; readonly child: string }
  /** They are a worktree's, and not those in the owner's folder. */
  readonly apart?: boolean
}

/** A project's check and set-up, going by its files. `name` is the tool's, such as `Cargo`. */
export interface Toolchain {
  readonly name: string
  readonly check: string | undefined
  readonly setup: string | undefined
}

const makefiles = ["GNUmakefile", "makefile", "Makefile"]
const pytestSettings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"]

/** The files whose text matters. */
export const telling: ReadonlyArray<string> = [
  "package.json",
  "pnpm-workspace.yaml",
  "Cargo.toml",
  ...pytestSettings,
  ...makefiles,
]

interface Ancestor {
  readonly files: ProjectFiles
  /** The way there, such as `../..`, and the way back. */
  readonly up: string
  readonly down: string
}

/** Nearest first. */
const ancestorsOf = ({ parent }: ProjectFiles): ReadonlyArray<Ancestor> =>
  parent === undefined
    ? []
    : [
        { files: parent.files, up: "..", down: parent.child },
        ...ancestorsOf(parent.files).map(({ files, up, down }) => ({
          files,
          up: `${up}/..`,
          down: `${down}/${parent.child}`,
        })),
      ]

const from = (up: string, command: string | undefined): string | undefined => command && `cd ${up} && ${command}`

/** Whether a workspace with these patterns has the folder as a member. */
const isMember = (patterns: ReadonlyArray<string>, folder: string): boolean => {
  const matches = (pattern: string): boolean => {
    const literal = pattern.replace(/^!?(\.\/)?|\/$/g, "").replace(/[^\w*/-]/g, "\\$&")
    return new RegExp(`^${literal.replace(/\*\*\/|\*+/g, (stars) => wildcards[stars] ?? ".*")}$`).test(folder)
  }
  const matching = patterns.filter(matches)
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"))
}
const wildcards: Readonly<Record<string, string>> = { "*": "[^/]*", "**/": "(?:.*/)?" }

const Table = Schema.optional(Schema.Record(Schema.String, Schema.Unknown))
const Patterns = Schema.Array(Schema.String)
const Manifest = Schema.Struct({
  scripts: Table,
  dependencies: Table,
  devDependencies: Table,
  workspaces: Schema.optional(Schema.Union([Patterns, Schema.Struct({ packages: Schema.optional(Patterns) })])),
  packageManager: Schema.optional(Schema.String),
})
const decodeManifest = Schema.decodeUnknownOption(Schema.fromJsonString(Manifest))

const manifestAt = ({ texts }: ProjectFiles, path = "package.json"): typeof Manifest.Type | undefined =>
  Option.getOrUndefined(decodeManifest(texts[path]?.trim()))

const hasTestScript = (files: ProjectFiles, path?: string): boolean => {
  const script = manifestAt(files, path)?.scripts?.test
  return typeof script === "string" && script.trim() !== "" && !script.includes("no test specified")
}

const packagePatterns = (files: ProjectFiles): ReadonlyArray<string> => {
  const declared = manifestAt(files)?.workspaces ?? []
  const yaml = /^packages:(.*(?:\r?\n(?:[ \t#-].*)?$)*)/m.exec(files.texts["pnpm-workspace.yaml"] ?? "")?.[1] ?? ""
  const ofPnpm = (yaml.replace(/#.*/g, "").match(/[^\s"',[\]]+/g) ?? []).filter((word) => word !== "-")
  return [...("length" in declared ? declared : (declared.packages ?? [])), ...ofPnpm]
}

/** The manifests of a workspace's packages, whose tests stand in where it has no `test` script of its own. */
export const memberManifests = (files: ProjectFiles): ReadonlyArray<string> => {
  const patterns = hasTestScript(files) ? [] : packagePatterns(files)
  const folders = (files.paths ?? []).flatMap((path) => /^(.+)\/package\.json$/.exec(path)?.[1] ?? [])
  return folders.filter((folder) => isMember(patterns, folder)).map((folder) => `${folder}/package.json`)
}

const npm = {
  name: "npm",
  locks: ["package-lock.json", "npm-shrinkwrap.json"],
  locked: "npm ci",
  loose: "npm install --no-package-lock",
  test: "npm test",
  testAll: "npm test --workspaces --if-present",
}

const classicYarn = {
  name: "yarn",
  locks: ["yarn.lock"],
  locked: "yarn install --frozen-lockfile",
  loose: "yarn install",
  test: "yarn test",
  // `yarn workspaces run` fails at a package without the script.
  testAll: npm.testAll,
}

const modernYarn = {
  ...classicYarn,
  locked: "yarn install --immutable",
  testAll: "yarn workspaces foreach --all run test",
}

const pnpm = {
  name: "pnpm",
  locks: ["pnpm-lock.yaml"],
  locked: "pnpm install --frozen-lockfile",
  loose: "pnpm install",
  test: "pnpm test",
  testAll: "pnpm --recursive test",
}

const bun = {
  name: "bun",
  locks: ["bun.lock", "bun.lockb"],
  locked: "bun install --frozen-lockfile",
  loose: "bun install",
  // `bun test` is Bun's own runner, and not the script.
  test: "bun run test",
  testAll: "bun run --filter '*' test",
}

const managerOf = (files: ProjectFiles): typeof npm & { readonly install: string | undefined } => {
  const { names } = files
  const { packageManager = "", dependencies, devDependencies } = manifestAt(files) ?? {}
  const isModernYarn = names.includes(".yarnrc.yml") || /^yarn@[2-9]/.test(packageManager)
  const managers = [pnpm, isModernYarn ? modernYarn : classicYarn, bun, npm]
  const hasLock = ({ locks }: typeof npm): boolean => locks.some((lock) => names.includes(lock))
  const manager =
    managers.find(({ name }) => packageManager.startsWith(`${name}@`)) ??
    managers.find(hasLock) ??
    (names.includes("pnpm-workspace.yaml") ? pnpm : npm)
  const needsSome = Object.keys({ ...dependencies, ...devDependencies }).length + packagePatterns(files).length > 0
  return { ...manager, install: hasLock(manager) ? manager.locked : needsSome ? manager.loose : undefined }
}

type Detector = (files: ProjectFiles, isInstalled: (program: string) => boolean) => Toolchain | undefined

const javascript: Detector = (files) => {
  if (manifestAt(files) === undefined) return undefined
  const root = ancestorsOf(files).find((above) => isMember(packagePatterns(above.files), above.down))
  const { name, install, test, testAll } = managerOf(root?.files ?? files)
  const checks = [
    hasTestScript(files) && test,
    memberManifests(files).some((path) => hasTestScript(files, path)) && testAll,
    name === "bun" && files.paths?.some((path) => /[._](test|spec)\.[jt]sx?$/.test(path)) && "bun test",
  ]
  const check = checks.find((each) => typeof each === "string")
  return { name, check, setup: root ? from(root.up, install) : install }
}

/** The body of a TOML table. */
const tableOf = (text: string, name: string): string =>
  text.split(/^(?=\[)/m).find((table) => table.startsWith(`[${name}]`)) ?? ""

const requiresPytest = /["']pytest\b/

const uv = (pyproject: string, isLocked: boolean, tested: boolean): Toolchain => {
  const groups = tableOf(pyproject, "dependency-groups").split(/^(?=[\w-]+\s*=)/m)
  const group = groups.find((each) => requiresPytest.test(each))?.match(/^[\w-]+/)?.[0]
  const wanted = [
    tableOf(pyproject, "tool.uv.workspace") && " --all-packages",
    requiresPytest.test(tableOf(pyproject, "project.optional-dependencies")) ? " --all-extras" : "",
    group && group !== "dev" ? ` --group ${group}` : "",
  ].join("")
  // A pytest from the PATH would not see the project's dependencies.
  const check = `uv run${wanted}${requiresPytest.test(pyproject) ? "" : " --with pytest"} pytest`
  // Without --locked it would mend a stale lockfile on the quiet, and the commit would keep the stale one.
  return { name: "uv", check: tested ? check : undefined, setup: `uv sync${isLocked ? " --locked" : ""}${wanted}` }
}

/** Poetry installs into whichever environment is active, which would point the owner's at the worktree. */
const poetryApart = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry"

const python: Detector = (files, isInstalled) => {
  const { names, texts, apart } = files
  const has = (...some: ReadonlyArray<string>): boolean => some.some((name) => names.includes(name))
  const namesPytest = has("pytest.ini", "conftest.py") || pytestSettings.some((name) => texts[name]?.includes("pytest"))
  const isPython =
    has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt") || names.some((name) => name.endsWith(".py"))
  const hasTests = has("tests", "test") || names.some((name) => /^test_.*\.py$|_test\.py$/.test(name))
  const tested = namesPytest || (isPython && hasTests)
  const pyproject = texts["pyproject.toml"] ?? ""
  const isInWorkspace = ({ files: above, down }: Ancestor): boolean => {
    const members = /^members\s*=([^\]]*)/m.exec(tableOf(above.texts["pyproject.toml"] ?? "", "tool.uv.workspace"))
    return above.names.includes("uv.lock") && isMember(members?.[1]?.match(/[^\s"',[]+/g) ?? [], down)
  }
  const isLocked = has("uv.lock") || (has("pyproject.toml") && ancestorsOf(files).some(isInWorkspace))
  if (isLocked || /^\[tool\.uv[\].]/m.test(pyproject)) return uv(pyproject, isLocked, tested)
  if (has("poetry.lock")) {
    const poetry = apart ? poetryApart : "poetry"
    return { name: "Poetry", check: tested ? `${poetry} run pytest` : undefined, setup: `${poetry} install` }
  }
  if (!tested) return undefined
  // Otherwise an editable install would have the tests import the owner's copy of the code.
  const check = `PYTHONPATH=${has("src") ? "src:." : "."} ${isInstalled("pytest") ? "pytest" : "python3 -m pytest"}`
  return { name: "pytest", check, setup: undefined }
}

const rust: Detector = ({ names, texts }) => {
  if (!names.includes("Cargo.toml")) return undefined
  // Where the root is a package too, `cargo test` tests that one alone.
  const isRootPackage = ["workspace", "package"].every((name) => tableOf(texts["Cargo.toml"] ?? "", name))
  const setup = names.includes("Cargo.lock") ? "cargo fetch --locked" : undefined
  return { name: "Cargo", check: isRootPackage ? "cargo test --workspace" : "cargo test", setup }
}

const go: Detector = ({ names }) => {
  // `./...` stops at another module's folder.
  if (names.includes("go.work"))
    return { name: "Go", check: "go test $(go list -m -f '{{.Path}}/...')", setup: undefined }
  if (!names.includes("go.mod")) return undefined
  return { name: "Go", check: "go test ./...", setup: names.includes("go.sum") ? "go mod download" : undefined }
}

const make: Detector = ({ texts }) => {
  const text = makefiles.map((name) => texts[name]).find((found) => found !== undefined) ?? ""
  const targets = Array.from(text.matchAll(/^([\w -]+?)\s*::?(?![:=])/gm), ([, names = ""]) => names.split(" ")).flat()
  const target = ["test", "check", "tests"].find((name) => targets.includes(name))
  return target === undefined ? undefined : { name: "Make", check: `make ${target}`, setup: undefined }
}

/** The first toolchain that has a check. A Makefile usually calls another one, and so takes that one's set-up. */
const ofFolder: Detector = (files, isInstalled) => {
  const found = [javascript, rust, go, python, make].flatMap((detector) => detector(files, isInstalled) ?? [])
  const chosen = found.find(({ check }) => check !== undefined) ?? found[0]
  return chosen?.name === "Make" ? { ...chosen, setup: found[0]?.setup } : chosen
}

/** A folder that is no project by itself, such as `docs`, takes the toolchain of the nearest one above it. */
export const detect: Detector = (files, isInstalled) => {
  const ancestors = ancestorsOf(files)
  const [inherited] = ancestors.flatMap(({ files: above, up }) => {
    const found = ofFolder(above, isInstalled)
    return found ? [{ name: found.name, check: from(up, found.check), setup: from(up, found.setup) }] : []
  })
  const chosen = ofFolder(files, isInstalled) ?? inherited
  const hasSubmodules = (ancestors.at(-1)?.files ?? files).names.includes(".gitmodules")
  const steps = [hasSubmodules && "git submodule update --init --recursive", chosen?.setup]
  const setup = steps.filter(Boolean).join(" && ") || undefined
  return (chosen ?? setup) === undefined ? undefined : { name: chosen?.name ?? "git", check: chosen?.check, setup }
}
