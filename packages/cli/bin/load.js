// Loads the bundle with V8's compiled code from the last time that the same command ran. Node's own compile cache is
// taken before a file runs, and so holds none of its functions. This one is taken when the command has finished.
"use strict"
const fs = require("fs")
const { dirname, join } = require("path")
const { Script } = require("vm")

/** The cache is code, so it is kept only in a folder that nobody else can write to. */
const privateFolder = () => {
  const uid = process.getuid?.()
  const { TMPDIR, TEMP } = process.env
  const folder = join(TMPDIR || TEMP || "/tmp", `loopx-code-${uid ?? "cache"}`)
  if (!fs.existsSync(folder)) fs.mkdirSync(folder, { mode: 0o700 })
  const stat = fs.lstatSync(folder)
  return stat.isDirectory() && (uid === undefined || (stat.uid === uid && (stat.mode & 0o077) === 0)) && folder
}

/** A line of JSON that gives each file's stamp and the length of its code, and then all the code. */
const read = (cache) => {
  const bytes = fs.readFileSync(cache)
  let end = bytes.indexOf("\n") + 1
  const index = JSON.parse(bytes.toString("utf8", 0, end))
  const code = new Map(index.map(([stamp, length]) => [stamp, bytes.subarray(end, (end += length))]))
  return end === bytes.length ? code : undefined
}

const write = (cache, scripts) => {
  const code = [...scripts.values()].map((script) => script.createCachedData())
  const index = JSON.stringify([...scripts.keys()].map((stamp, at) => [stamp, code[at].length]))
  const draft = `${cache}.${process.pid}.${Date.now()}`
  try {
    fs.writeFileSync(draft, Buffer.concat([Buffer.from(`${index}\n`), ...code]), { flag: "wx", flush: true })
    fs.renameSync(draft, cache)
  } finally {
    fs.rmSync(draft, { force: true })
  }
}

/** Without its cache a command is only slower. */
const attempt = (work) => {
  try {
    return work()
  } catch {
    return undefined
  }
}

/** Runs the bundle whose entry is `main`. `command` names its cache. */
module.exports = (main, command) => {
  const folder = !process.env.NODE_DISABLE_COMPILE_CACHE && attempt(privateFolder)
  const name = [__dirname.slice(-80), process.version, process.arch, command].join(" ").replace(/\W+/g, "-")
  const cache = folder && join(folder, name)
  const cached = cache && attempt(() => read(cache))
  const dist = dirname(main)
  const modules = new Map()
  const scripts = new Map()
  let outdated = false

  const load = (filename) => {
    const module = { exports: {} }
    // V8 compares only the length of the source. An installer can set a file's other times, and not this one.
    const { ino, size, ctimeMs } = fs.statSync(filename)
    const stamp = `${ino} ${size} ${ctimeMs} ${filename}`
    const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(filename, "utf8")}\n})`
    const script = new Script(source, { filename, cachedData: cached ? cached.get(stamp) : undefined })
    if (script.cachedDataRejected !== false) outdated = true
    scripts.set(stamp, script)
    modules.set(`./${filename.slice(dist.length + 1)}`, module)
    script.runInThisContext()(module.exports, requireChunk, module, filename, dist)
    return module
  }
  const requireChunk = (id) => (id.startsWith("./") ? (modules.get(id) ?? load(join(dist, id))).exports : require(id))

  process.once("exit", (status) => {
    if (cache && outdated && status === 0) attempt(() => write(cache, scripts))
  })
  load(main)
}
