import { expect, it } from "vitest"
import { type ProjectFiles, detect } from "../../src/model/Toolchain.ts"

const manifest = (more = {}) =>
  JSON.stringify({ scripts: { test: "vitest" }, devDependencies: { vitest: "1" }, ...more })

/** The folder `inner` of a repository with these files. */
const filesOf = (all: Record<string, string>, inner: Array<string> = []): ProjectFiles => {
  const prefix = inner.map((name) => `${name}/`).join("")
  const inside = Object.entries(all).filter(([path]) => path.startsWith(prefix))
  const texts = Object.fromEntries(inside.map(([path, text]) => [path.slice(prefix.length), text]))
  const paths = Object.keys(texts)
  const parent = inner.length > 0 ? { files: filesOf(all, inner.slice(0, -1)), child: inner.at(-1) } : undefined
  return { names: paths.map((path) => path.split("/")[0]), texts, paths, parent }
}

const pnpmWorkspace = {
  "package.json": "{}",
  "pnpm-lock.yaml": "",
  "pnpm-workspace.yaml": "packages:\r\n  # all\r\n  - 'packages/*'\r\n  - '!**/old'\r\nonlyBuilt:\r\n  - site\r\n",
}

it.each<[Record<string, string>, string | undefined, string | undefined]>([
  [{ "package.json": manifest(), "package-lock.json": "" }, "npm test", "npm ci"],
  [{ "package.json": manifest() }, "npm test", "npm install --no-package-lock"],
  [{ "package.json": `\uFEFF${manifest({ devDependencies: {} })}` }, "npm test", undefined],
  [{ "package.json": manifest(), "pnpm-lock.yaml": "" }, "pnpm test", "pnpm install --frozen-lockfile"],
  [{ "package.json": manifest(), "yarn.lock": "" }, "yarn test", "yarn install --frozen-lockfile"],
  [
    { "package.json": manifest({ packageManager: "yarn@4.1.0" }), "yarn.lock": "", "package-lock.json": "" },
    "yarn test",
    "yarn install --immutable",
  ],
  [{ "package.json": manifest(), "bun.lock": "" }, "bun run test", "bun install --frozen-lockfile"],
  [{ "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, undefined, undefined],
  [{ "package.json": "{ not json", "go.mod": "", "go.sum": "" }, "go test ./...", "go mod download"],
  [
    { "package.json": manifest({ scripts: {} }), "Cargo.toml": "", "Cargo.lock": "" },
    "cargo test",
    "cargo fetch --locked",
  ],
  [{ "Cargo.toml": '[package]\nname = "a"\n[workspace]\nmembers = ["b"]' }, "cargo test --workspace", undefined],
  [{ "Cargo.toml": '[workspace]\ndefault-members = ["b"]' }, "cargo test", undefined],
  [{ "go.work": "", "go.mod": "" }, "go test $(go list -m -f '{{.Path}}/...')", undefined],
  [{ "package.json": "{}", "bun.lock": "", "src/a.test.ts": "" }, "bun test", "bun install --frozen-lockfile"],
  [
    { ...pnpmWorkspace, "packages/a/package.json": manifest() },
    "pnpm --recursive test",
    "pnpm install --frozen-lockfile",
  ],
  [
    {
      ...pnpmWorkspace,
      "packages/a/package.json": "{}",
      "packages/old/package.json": manifest(),
      "site/package.json": manifest(),
    },
    undefined,
    "pnpm install --frozen-lockfile",
  ],
  [
    {
      "package.json": '{"workspaces":{"packages":["./libs/**"]}}',
      "package-lock.json": "",
      "libs/a/b/package.json": manifest(),
    },
    "npm test --workspaces --if-present",
    "npm ci",
  ],
  [{ "pyproject.toml": '[dependency-groups]\ndev = ["pytest"]', "uv.lock": "" }, "uv run pytest", "uv sync --locked"],
  [
    { "pyproject.toml": '[dependency-groups]\ndev = ["ruff"]\ntests = [\n  "pytest>=8",\n]', "uv.lock": "" },
    "uv run --group tests pytest",
    "uv sync --locked --group tests",
  ],
  [
    { "pyproject.toml": '[tool.uv.workspace]\nmembers = ["a"]\n[tool.pytest.ini_options]' },
    "uv run --all-packages --with pytest pytest",
    "uv sync --all-packages",
  ],
  [{ "pyproject.toml": "", "poetry.lock": "", tests: "" }, "poetry run pytest", "poetry install"],
  [
    { "pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]', "uv.lock": "" },
    "uv run --all-extras pytest",
    "uv sync --locked --all-extras",
  ],
  [{ "pyproject.toml": "[tool.pytest.ini_options]", src: "" }, "PYTHONPATH=src:. pytest", undefined],
  [{ "calc.py": "", "test_calc.py": "" }, "PYTHONPATH=. pytest", undefined],
  [{ "go.mod": "", ".gitmodules": "" }, "go test ./...", "git submodule update --init --recursive"],
  [{ Makefile: "test := 1\nall check: build\n\ttrue" }, "make check", undefined],
  [
    { Makefile: "test:\n\ttrue", "package.json": manifest({ scripts: {} }), "package-lock.json": "" },
    "make test",
    "npm ci",
  ],
  [{ Makefile: ".PHONY: test\nall:\n\ttrue", tests: "" }, undefined, undefined],
])("finds the check and the set-up in %j", (texts, check, setup) => {
  const found = detect(filesOf(texts), () => true)
  expect([found?.check, found?.setup]).toEqual([check, setup])
})

it.each<[Record<string, string>, string | undefined, string | undefined]>([
  [
    { ...pnpmWorkspace, "packages/a/package.json": manifest() },
    "pnpm test",
    "cd ../.. && pnpm install --frozen-lockfile",
  ],
  [
    { "package.json": "{}", "pnpm-lock.yaml": "", "packages/a/package.json": manifest() },
    "npm test",
    "npm install --no-package-lock",
  ],
  [
    {
      "pyproject.toml": '[tool.uv.workspace]\nmembers = [\n  "packages/*",\n]',
      "uv.lock": "",
      "packages/a/pyproject.toml": "",
      "packages/a/tests": "",
    },
    "uv run --with pytest pytest",
    "uv sync --locked",
  ],
  [
    { "go.mod": "", "go.sum": "", ".gitmodules": "", "packages/a/PLAN.md": "" },
    "cd ../.. && go test ./...",
    "git submodule update --init --recursive && cd ../.. && go mod download",
  ],
])("looks above packages/a in %j", (texts, check, setup) => {
  expect(detect(filesOf(texts, ["packages", "a"]), () => true)).toMatchObject({ check, setup })
})

it("keeps Poetry in a worktree out of the owner's active environment", () => {
  const { check, setup } = detect({ ...filesOf({ "poetry.lock": "", "pytest.ini": "" }), apart: true }, () => true)
  for (const command of [check, setup]) expect(command).toMatch(/^env -u VIRTUAL_ENV -u CONDA_PREFIX \S+ poetry /)
})
