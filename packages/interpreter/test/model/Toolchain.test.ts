import { expect, it } from "vitest"
import { detect } from "../../src/model/Toolchain.ts"

const manifest = (more = {}) =>
  JSON.stringify({ scripts: { test: "vitest" }, devDependencies: { vitest: "1" }, ...more })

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
  [{ "package.json": manifest({ scripts: {} }), "Cargo.toml": "", "Cargo.lock": "" }, "cargo test", "cargo fetch"],
  [{ "pyproject.toml": '[dependency-groups]\ndev = ["pytest"]', "uv.lock": "" }, "uv run pytest", "uv sync"],
  [
    { "pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]', "uv.lock": "" },
    "uv run pytest",
    "uv sync --all-extras",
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
  const found = detect({ names: Object.keys(texts), texts }, () => true)
  expect([found?.check, found?.setup]).toEqual([check, setup])
})
