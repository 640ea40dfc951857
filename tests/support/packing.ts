import { cpSync, existsSync, globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { repoRoot, type Result, type Sandbox } from "./cli.ts"

export const manifests = globSync(join(repoRoot, "packages/*/package.json")).map((file) =>
  JSON.parse(readFileSync(file, "utf8")),
)

export const tarballName = ({ name, version }: { name: string; version: string }) =>
  `${name.slice(1).replace("/", "-")}-${version}.tgz`

/** A program of tests/hosts. */
export const hostsBin = (name: string) => join(repoRoot, "tests/hosts/node_modules/.bin", name)

/** The standard output of a program that must have succeeded. */
export const succeeded = ({ status, stdout, stderr }: Result) => {
  expect(status, stdout + stderr).toBe(0)
  return stdout
}

/** Packs the current build into the sandbox's dist/. */
export const pack = (box: Sandbox) =>
  succeeded(box.exec(process.execPath, ["--no-warnings", join(repoRoot, "scripts/pack.ts"), "dist"]))

/** Copies the checkout as git sees it, uncommitted changes included, and commits it in the sandbox. */
export const copyCheckout = (box: Sandbox) => {
  box.git("init", "--quiet")
  const listed = box.git("--work-tree", repoRoot, "ls-files", "-z", "--others", "--exclude-standard")
  for (const path of listed.split("\0").filter((path) => path !== "" && existsSync(join(repoRoot, path)))) {
    cpSync(join(repoRoot, path), join(box.dir, path))
  }
  box.git("add", "--all")
  box.git("commit", "--quiet", "--message", "Copy")
}
