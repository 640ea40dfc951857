/** Loaded with `--import`, it rewrites one line of the product as Node loads it. No file changes. */
import { registerHooks } from "node:module"

const { file, line, instead } = JSON.parse(process.env.PLANTED_BUG ?? "{}")

registerHooks({
  load: (url, context, next) => {
    const loaded = next(url, context)
    if (!url.endsWith(`/packages/interpreter/src/${file}`)) return loaded
    const source = String(loaded.source)
    if (!source.includes(line)) throw new Error(`${file} no longer has the line to plant a bug in: ${line}`)
    return { ...loaded, source: source.replace(line, instead) }
  },
})
