// Effect's Node services import these at once, and loading them takes half of a short command's own time. In the
// bundle, each is loaded when one of its exports is first used.
import type { Plugin } from "rolldown"

const prefix = "\0lazy-builtin:"

export const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  resolveId: {
    filter: { id: /^node:(?:child_process|crypto|https?|net|os|readline|stream|tls|zlib)$/ },
    // Other packages may use a module itself as a value, as in `class extends Stream`, and the stand-in is not that.
    handler: (id, importer = "", { kind }) =>
      kind === "import-statement" && (!importer.includes("node_modules") || importer.includes("/@effect/"))
        ? { id: prefix + id, moduleSideEffects: false }
        : null,
  },
  load: {
    filter: { id: /lazy-builtin:/ },
    // The proxy is the prototype, because the bundler's interop keeps a module's prototype and copies the rest.
    handler: (id) => `
      let loaded
      const get = (_, key) => key === "__esModule" ? undefined : (loaded ??= require("${id.slice(prefix.length)}"))[key]
      module.exports = Object.create(new Proxy({}, { get }))`,
  },
}
