/** Tells the files that are no work of the project: installed packages, build output, lockfiles and secrets. */
import { posix } from "node:path"
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import { type Repo, attempt, records, terminated } from "./Git.ts"
import type { Steps } from "./Io.ts"

/** Folders of dependencies and caches, which are not worth watching where no ignore file says so. */
export const generatedFolders: ReadonlyArray<string> = [
  ".git",
  ".loopx",
  "node_modules",
  ".venv",
  "venv",
  "__pycache__",
  ".pytest_cache",
  ".mypy_cache",
  ".ruff_cache",
  ".tox",
  ".cache",
  ".gradle",
  ".next",
  "target",
]

const packageFolder =
  /^(?:.*?\/)??(?:node_modules|bower_components|jspm_packages|\.pnpm-store|\.yarn\/unplugged|\.venv|__pycache__|__pypackages__|site-packages|\.(?:pytest|mypy|ruff)_cache|\.tox|\.gradle|\.next|\.nuxt|\.terraform|\.dart_tool|Pods|vendor\/bundle|venv(?=\/(?:bin|lib|Lib|Scripts)\/)|target(?=\/(?:debug|release|classes)\/))\//s

/** A file by which a folder of any name shows that a tool filled it. */
const marker = /^(.+\/)(?:pyvenv\.cfg|CACHEDIR\.TAG|conda-meta\/history)$|^((?:.+\/)?vendor\/)autoload\.php$/s

/** The folders of installed packages and caches that hold any of these paths. */
export const packageFolders = (paths: ReadonlyArray<string>): ReadonlyArray<string> => {
  const found = new Set(
    paths.flatMap((path) => {
      const marked = marker.exec(path)
      return marked?.[1] ?? marked?.[2] ?? packageFolder.exec(path)?.[0] ?? []
    }),
  )
  return [...found].filter((folder) => !Disk.foldersAbove(folder).some((above) => found.has(above)))
}

const output =
  /(^|\/)(dist|build|out|obj|target|venv|coverage|htmlcov|logs?|te?mp|\.cache|\.turbo|\.nyc_output|\.hypothesis|[^/]+\.egg-info)\/|\.(log|pyc|o|a|so|class|tsbuildinfo|swp)$|(^|\/)(\.DS_Store|\.coverage|\.eslintcache|\.pnp\.[\w.]+|\.yarn\/(install-state\.gz|cache\/.*)?)$/

/** Whether an ignored path is of the kind that builds and tests write. */
export const isRoutine = (path: string): boolean => packageFolder.test(path) || output.test(path)

export const isLockfile = (path: string): boolean =>
  /(^|\/)([^/]+\.lockb?|[^/]+[-.]lock\.(json|yaml|hcl)|npm-shrinkwrap\.json|go\.sum|Package\.resolved)$/.test(path)

const secretName =
  /^(\.env(\..+)?|.+\.env|\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|id_(rsa|dsa|ecdsa|ed25519)|\.?(secrets?|credentials)(\.(json|ya?ml|toml|ini))?|master\.key|.+\.(p12|pfx|jks|keystore|tfstate|tfstate\.backup))$/i
const sample = /(^|[._-])(example|sample|template|dist|defaults?|schema)([._-]|$)/i
const secretContent: ReadonlyArray<readonly [name: RegExp, content: RegExp]> = [
  [/\.(pem|key|p8|asc)$/i, /PRIVATE KEY/],
  [/^[^.]+$/, /^-----BEGIN [A-Z ]*PRIVATE KEY/],
  [/\.json$/, /"private_key"\s*:\s*"-----BEGIN/],
  [/^\.(npmrc|yarnrc\.yml)$/, /(_authToken|_password|_auth|npmAuthToken)\s*[=:]\s*["']?[^\s$"']/],
  [/^\.envrc$/, /(KEY|TOKEN|SECRET|PASSWORD)\w*=["']?[^\s$"']/],
]

export const isSecret = (repo: Repo, path: string): boolean => {
  const name = posix.basename(path)
  if (sample.test(name)) return false
  if (secretName.test(name)) return true
  const content = secretContent.find(([pattern]) => pattern.test(name))?.[1]
  const stat = content && Disk.statOf(repo.top, path)
  if (!content || !stat?.isFile() || stat.size === 0 || stat.size > 20_000) return false
  return content.test(Disk.read(repo.top, path) ?? "")
}

/** The paths that no `!NAME` line of an ignore file asks for. */
export const unlessWanted = Effect.fnUntraced(function* (
  repo: Repo,
  paths: ReadonlyArray<string>,
): Steps<ReadonlyArray<string>> {
  if (paths.length === 0) return paths
  const stdin = terminated(paths.map((path) => `./${path.replace(/\/$/, "")}`))
  const args = ["check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin"]
  // Four fields for each path: the ignore file, the line, the pattern and the path.
  const fields = records((yield* attempt(repo, args, { stdin })).stdout)
  return paths.filter((path, at) => {
    const pattern = fields[4 * at + 2] ?? ""
    return !pattern.startsWith("!") || posix.basename(pattern.slice(1)) !== posix.basename(path)
  })
})
