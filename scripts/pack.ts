// Writes each built package as an installable tarball, to dist/ or to the folder given.
import { execFileSync } from "node:child_process"
import { cpSync, existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, dirname, join, resolve } from "node:path"
import { Schema } from "effect"

const root = join(import.meta.dirname, "..")
const destination = resolve(process.argv[2] ?? join(root, "dist"))
const decodeFiles = Schema.decodeUnknownSync(Schema.Struct({ files: Schema.Array(Schema.String) }))

/** Keys of a manifest that mean something only in this checkout. */
const checkoutOnly = ["@loopx/source", "./internal", "devDependencies"]

/** Copies what a package publishes into a folder of its own. */
const stage = (source: string, staging: string): string => {
  const target = join(staging, basename(source))
  const manifest: unknown = JSON.parse(readFileSync(join(source, "package.json"), "utf8"), (key, value: unknown) =>
    checkoutOnly.includes(key) ? undefined : value,
  )
  const filter = (path: string): boolean => !basename(path).startsWith(".")
  for (const path of decodeFiles(manifest).files)
    cpSync(join(source, path), join(target, path), { recursive: true, filter })
  for (const name of ["LICENSE", "README.md"]) {
    const file = [join(source, name), join(root, name)].find((candidate) => existsSync(candidate))
    if (file !== undefined) cpSync(file, join(target, name))
  }
  writeFileSync(join(target, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`)
  return target
}

const staging = mkdtempSync(join(tmpdir(), "loopx-pack-"))
try {
  const folders = globSync(join(root, "packages/*/package.json")).map((file) => stage(dirname(file), staging))
  mkdirSync(destination, { recursive: true })
  for (const old of globSync("loopx-*.tgz", { cwd: destination })) rmSync(join(destination, old))
  const args = ["pack", "--loglevel=error", "--pack-destination", destination, ...folders.sort()]
  execFileSync("npm", args, { cwd: staging, stdio: "inherit" })
} finally {
  rmSync(staging, { recursive: true, force: true })
}
