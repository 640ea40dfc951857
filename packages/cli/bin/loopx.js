#!/usr/bin/env node
// CommonJS, which Node starts faster than a module, and in syntax that an old Node can parse far enough to say so.
"use strict"
const { existsSync } = require("fs")
const { join } = require("path")

const args = process.argv.slice(2)

const stop = (message) => {
  console.error(message)
  process.exitCode = 1
}

/** Runs this command line again under another Node, passing signals in and the exit status out. */
const runUnder = (node) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal))
  const child = require("child_process").spawn(node, [__filename, ...args], { stdio: "inherit" })
  child.on("error", (error) => stop(`loopx could not start ${node}: ${error.message}`))
  child.on("exit", (status, signal) => {
    if (signal === null) process.exit(status)
    process.removeAllListeners(signal)
    process.kill(process.pid, signal)
  })
}

const handOver = () => {
  const root = join(__dirname, "..", "..", "..")
  const node = join(root, ".toolchain", "bin", "node")
  const usable = existsSync(join(root, "scripts", "toolchain.mjs")) && existsSync(node)
  if (usable && require("fs").realpathSync(node) !== process.execPath) return runUnder(node)
  stop(`loopx needs Node 22.19 or later, and this is ${process.version}. Install a newer one from https://nodejs.org.`)
}

const hideSqliteWarning = () => {
  const { emitWarning } = process
  process.emitWarning = (warning, ...rest) => {
    if (!String(warning).includes("SQLite is an experimental feature")) emitWarning.call(process, warning, ...rest)
  }
}

/** What is called all day has a small bundle of its own: a host runs its hook around every tool call, for one. */
const bundleFolder = () => {
  if (args[0] === "hook") return args.length > 1 && !args.includes("--help") && !args.includes("-h") ? "hook" : ""
  if (!["quota", "todo", "status"].includes(args[0])) return ""
  return Object.keys(process.env).some((name) => name.startsWith("OTEL_")) ? "" : args[0]
}

/** The leading words, which say what code will run. */
const commandName = () =>
  args
    .slice(0, ["quota", "todo", "turn", "gate", "hook"].includes(args[0]) ? 2 : 1)
    .filter((word) => /^[a-z][a-z-]*$/.test(word))
    .join(" ")

const start = () => {
  const main = join(__dirname, "..", "dist", bundleFolder(), "main.cjs")
  if (!existsSync(main)) return stop("loopx is not built yet. Run `npm run build` in its checkout.")
  hideSqliteWarning()
  require("./load.js")(main, commandName())
}

const [major, minor] = process.versions.node.split(".").map(Number)
if (major > 22 || (major === 22 && minor >= 19)) start()
else handOver()
