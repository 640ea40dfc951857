/** A project's check and set-up, as its top-level files suggest them. */
import { Option, Schema } from "effect"

export interface ProjectFiles {
  /** The files and folders at the top. */
  readonly names: ReadonlyArray<string>
  /** The text of those that are `telling`. */
  readonly texts: Readonly<Record<string, string>>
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
export const telling: ReadonlyArray<string> = ["package.json", ...pytestSettings, ...makefiles]

const Table = Schema.optional(Schema.Record(Schema.String, Schema.Unknown))
const decodeManifest = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Struct({
      scripts: Table,
      dependencies: Table,
      devDependencies: Table,
      workspaces: Schema.optional(Schema.Unknown),
      packageManager: Schema.optional(Schema.String),
    }),
  ),
)

const packageManagers = [
  { name: "pnpm", locks: ["pnpm-lock.yaml"], locked: "pnpm install --frozen-lockfile", loose: "pnpm install" },
  { name: "yarn", locks: ["yarn.lock"], locked: "yarn install --frozen-lockfile", loose: "yarn install" },
  { name: "bun", locks: ["bun.lock", "bun.lockb"], locked: "bun install --frozen-lockfile", loose: "bun install" },
  {
    name: "npm",
    locks: ["package-lock.json", "npm-shrinkwrap.json"],
    locked: "npm ci",
    loose: "npm install --no-package-lock",
  },
] as const

type Detector = (files: ProjectFiles, isInstalled: (program: string) => boolean) => Toolchain | undefined

const javascript: Detector = ({ names, texts }) => {
  const manifest = Option.getOrUndefined(decodeManifest(texts["package.json"]?.trim()))
  if (manifest === undefined) return undefined
  const hasLock = ({ locks }: { readonly locks: ReadonlyArray<string> }): boolean =>
    locks.some((lock) => names.includes(lock))
  const manager =
    packageManagers.find(({ name }) => manifest.packageManager?.startsWith(`${name}@`)) ??
    packageManagers.find(hasLock) ??
    packageManagers[3]
  const { name, locked, loose } = manager
  const script = manifest.scripts?.test
  const hasScript = typeof script === "string" && script.trim() !== "" && !script.includes("no test specified")
  const dependencies = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies })
  const isModernYarn =
    name === "yarn" && (names.includes(".yarnrc.yml") || /^yarn@[2-9]/.test(manifest.packageManager ?? ""))
  const install = !hasLock(manager) ? loose : isModernYarn ? "yarn install --immutable" : locked
  return {
    name,
    // `bun test` is Bun's own runner, and not the script.
    check: hasScript ? (name === "bun" ? "bun run test" : `${name} test`) : undefined,
    setup: hasLock(manager) || dependencies.length > 0 || manifest.workspaces !== undefined ? install : undefined,
  }
}

const python: Detector = ({ names, texts }, isInstalled) => {
  const has = (...some: ReadonlyArray<string>): boolean => some.some((name) => names.includes(name))
  const namesPytest = has("pytest.ini", "conftest.py") || pytestSettings.some((name) => texts[name]?.includes("pytest"))
  const isPython =
    has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt") || names.some((name) => name.endsWith(".py"))
  const hasTests = has("tests", "test") || names.some((name) => /^test_.*\.py$|_test\.py$/.test(name))
  const tested = namesPytest || (isPython && hasTests)
  if (has("uv.lock") || /^\[tool\.uv[\].]/m.test(texts["pyproject.toml"] ?? "")) {
    const check = namesPytest ? "uv run pytest" : "uv run --with pytest pytest"
    const hasTestExtra = /^\[project\.optional-dependencies\](?:(?!^\[)[^])*pytest/m.test(texts["pyproject.toml"] ?? "")
    return { name: "uv", check: tested ? check : undefined, setup: hasTestExtra ? "uv sync --all-extras" : "uv sync" }
  }
  if (has("poetry.lock"))
    return { name: "Poetry", check: tested ? "poetry run pytest" : undefined, setup: "poetry install" }
  if (!tested) return undefined
  // Otherwise an editable install would have the tests import the owner's copy of the code.
  const check = `PYTHONPATH=${has("src") ? "src:." : "."} ${isInstalled("pytest") ? "pytest" : "python3 -m pytest"}`
  return { name: "pytest", check, setup: undefined }
}

const rust: Detector = ({ names }) =>
  names.includes("Cargo.toml")
    ? { name: "Cargo", check: "cargo test", setup: names.includes("Cargo.lock") ? "cargo fetch" : undefined }
    : undefined

const go: Detector = ({ names }) =>
  names.includes("go.mod")
    ? { name: "Go", check: "go test ./...", setup: names.includes("go.sum") ? "go mod download" : undefined }
    : undefined

const make: Detector = ({ texts }) => {
  const text = makefiles.map((name) => texts[name]).find((found) => found !== undefined) ?? ""
  const targets = Array.from(text.matchAll(/^([\w -]+?)\s*::?(?![:=])/gm), ([, names = ""]) => names.split(" ")).flat()
  const target = ["test", "check", "tests"].find((name) => targets.includes(name))
  return target === undefined ? undefined : { name: "Make", check: `make ${target}`, setup: undefined }
}

/** The first toolchain that has a check. A Makefile usually calls another one, and so takes that one's set-up. */
export const detect: Detector = (files, isInstalled) => {
  const found = [javascript, rust, go, python, make].flatMap((detector) => detector(files, isInstalled) ?? [])
  const chosen = found.find(({ check }) => check !== undefined) ?? found[0]
  const steps = [
    files.names.includes(".gitmodules") && "git submodule update --init --recursive",
    chosen?.name === "Make" ? found[0]?.setup : chosen?.setup,
  ]
  const setup = steps.filter(Boolean).join(" && ") || undefined
  return (chosen ?? setup) === undefined ? undefined : { name: chosen?.name ?? "git", check: chosen?.check, setup }
}
