// Runs a command with a new enough Node and fresh dependencies. --hosts adds the programs of tests/hosts, and
// --build a fresh build.
// It has to start on old versions of Node, so it is plain JavaScript with no dependencies.
import { spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { fileURLToPath } from "node:url"

const root = dirname(dirname(fileURLToPath(import.meta.url)))
const toolchain = join(root, ".toolchain")

const run = (command, args, stdout = 2) => {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: [0, stdout, 2] })
  if (error) console.error(`Could not run ${command}: ${error.message}`)
  if (status !== 0) process.exit(status ?? 1)
}

const nodeFolder = () => {
  const [major, minor] = process.versions.node.split(".").map(Number)
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(process.execPath)
  if (!existsSync(join(toolchain, "bin", "node"))) {
    if (spawnSync("micromamba", ["--version"]).error) {
      console.error(
        `loopx needs Node 22.19 or later, and this is ${process.version}. ` +
          "Install a newer one from https://nodejs.org, or put micromamba on the PATH and loopx fetches its own.",
      )
      process.exit(1)
    }
    console.error("Installing Node 24 into .toolchain/")
    run("micromamba", ["create", "-y", "-q", "-p", toolchain, "--override-channels", "-c", "conda-forge", "nodejs=24"])
  }
  return join(toolchain, "bin")
}

/** Runs `refresh` unless `stampFile` already holds `fingerprint`. */
const whenStale = (stampFile, fingerprint, refresh) => {
  const stamp = createHash("sha1").update(fingerprint).digest("hex")
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return
  refresh()
  writeFileSync(stampFile, stamp)
}

const modificationTimes = (path) => {
  const stats = statSync(path)
  if (!stats.isDirectory()) return `${path} ${stats.mtimeMs}\n`
  return readdirSync(path)
    .filter((name) => !["dist", "node_modules", "test"].includes(name))
    .map((name) => modificationTimes(join(path, name)))
    .join("")
}

process.env.PATH = [join(root, "node_modules", ".bin"), nodeFolder(), process.env.PATH].join(delimiter)
const lockfile = readFileSync(join(root, "package-lock.json"), "utf8")
// As npm's own prepare step, which builds an install from a git URL, the dependencies are usually there already.
const justInstalled =
  process.env.npm_lifecycle_event === "prepare" &&
  nodeFolder() === dirname(process.execPath) &&
  existsSync(join(root, "node_modules", "rolldown"))
whenStale(join(root, "node_modules", ".loopx-installed"), lockfile, () => {
  // An outer npm hands down its settings, such as --global and --omit=dev.
  const whole = ["--global=false", "--include=dev", "--install-links=false", "--prefix", root]
  if (!justInstalled) run("npm", ["ci", ...whole, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
})

const args = process.argv.slice(2)
if (args[0] === "--hosts") {
  args.shift()
  const hosts = join(root, "tests", "hosts")
  const wanted = readFileSync(join(hosts, "package-lock.json"), "utf8")
  whenStale(join(hosts, "node_modules", ".loopx-installed"), wanted, () => {
    console.error("Installing the programs of tests/hosts (about 1.4 GB)")
    run("npm", ["ci", "--prefix", hosts, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
    // The only install scripts that are needed: they link a native program into place.
    for (const script of ["@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs"])
      run("node", [join(hosts, "node_modules", script)])
  })
}
if (args[0] === "--build") {
  args.shift()
  const sources = ["packages", "scripts"].map((folder) => modificationTimes(join(root, folder))).join("")
  whenStale(join(root, "packages", "cli", "dist", ".built"), lockfile + sources, () =>
    run("node", ["scripts/build.ts"]),
  )
}
if (args.length > 0) run(args[0], args.slice(1), 1)
