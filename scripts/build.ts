// Compiles the libraries and bundles the CLI and the pi plugin. With --cli, only bundles: they are made from sources.
// With --clean, first removes the libraries' output, where the compiler leaves files whose source has gone.
import { spawnSync } from "node:child_process"
import { globSync, rmSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { build, type InputOptions, type OutputOptions } from "rolldown"
import { dts } from "rolldown-plugin-dts"
import { buildPage } from "./build-page.ts"
import { lazyBuiltins } from "./lazy-builtins.ts"
import { notices } from "./notices.ts"

const root = join(import.meta.dirname, "..")
const cli = join(root, "packages/cli")
const dist = join(cli, "dist")

const bundled: Array<string> = []

/** Bundles an entry with everything that it imports, so that the published CLI has no dependencies. */
const bundle = async (entry: string, output: OutputOptions, input: InputOptions = {}): Promise<void> => {
  const result = await build({
    input: resolve(cli, entry),
    cwd: root,
    platform: "node",
    resolve: { conditionNames: ["@loopx/source", "node", "import", "default"], mainFields: ["module", "main"] },
    plugins: [lazyBuiltins],
    onLog: (level, log, report) => {
      // Effect looks in `import.meta.env` for a bundler's variables, and does without.
      if (log.code === "EMPTY_IMPORT_META" && log.id?.includes("ConfigProvider")) return
      report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log)
    },
    ...input,
    output: { comments: false, minify: true, ...output },
  })
  const modules = result.output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : []))
  // Only a `Schema` that is kept whole brings this in, and every command then starts a tenth slower.
  if (modules.some((id) => id.endsWith("internal/schema/toEncoderXml.js")))
    throw new Error(`${entry} holds all of Schema. Write \`Schema.String\`, and do not destructure or pass \`Schema\`.`)
  bundled.push(...modules)
}

if (process.argv.includes("--clean")) {
  for (const folder of globSync(join(root, "packages/*/dist"))) rmSync(folder, { recursive: true })
}

if (!process.argv.includes("--cli")) {
  const tsc = join(root, "node_modules/.bin/tsc")
  if (spawnSync(tsc, ["-b", "packages/pi-adapter"], { cwd: root, stdio: "inherit" }).status !== 0) process.exit(1)
}

rmSync(dist, { recursive: true, force: true })

// CommonJS loads faster than modules do. Each command is a chunk of its own, read only when it is run.
const commonJs: OutputOptions = {
  format: "cjs",
  strict: true,
  // One character beyond Latin-1 doubles the memory that a whole file's text takes.
  charset: "ascii",
  // `bin/load.js` gives the chunks a `require` and no `import()`.
  dynamicImportInCjs: false,
  entryFileNames: "[name].cjs",
  chunkFileNames: "[name].cjs",
}
await bundle("src/main.ts", { ...commonJs, dir: dist })

for (const name of ["quota", "todo", "status"])
  await bundle(`src/frequent/${name}.ts`, { ...commonJs, entryFileNames: "main.cjs", dir: join(dist, name) })

await bundle("src/hook/main.ts", { ...commonJs, dir: join(dist, "hook") })

// The library's entry shares the user's own Effect and core, whose services and errors it has to recognise.
if (!process.argv.includes("--cli")) {
  await bundle(
    "src/hosts/library.ts",
    { format: "esm", dir: join(dist, "hosts"), minify: false, comments: { jsdoc: true } },
    {
      input: { index: join(cli, "src/hosts/library.ts") },
      external: /^(?:effect|@loopx\/core)(?:\/|$)/,
      plugins: [dts({ generator: "oxc", tsconfig: false })],
    },
  )
}

bundled.push(...(await buildPage(join(cli, "web"), join(dist, "web"))))

writeFileSync(join(dist, "THIRD-PARTY-NOTICES.txt"), notices(bundled.splice(0)))

// pi imports an .mjs file as it is, and would compile any other at every start.
const adapter = join(root, "packages/pi-adapter")
const plugin = join(adapter, "dist/pi")
const modules: OutputOptions = { format: "esm", entryFileNames: "[name].mjs", chunkFileNames: "[name]-[hash].mjs" }
rmSync(plugin, { recursive: true, force: true })
for (const dir of [plugin, join(dist, "pi")]) await bundle(join(adapter, "src/plugin/guard.ts"), { ...modules, dir })
await bundle(join(adapter, "src/plugin/loopx.ts"), { ...modules, dir: plugin })
writeFileSync(join(plugin, "THIRD-PARTY-NOTICES.txt"), notices(bundled))
