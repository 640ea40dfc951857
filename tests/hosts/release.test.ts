import { once } from "node:events"
import { cpSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { beforeAll, expect, it, vi } from "vitest"
import { gitSandbox, repoRoot, type Sandbox, sandbox } from "../support/cli.ts"
import { copyCheckout, hostsBin, manifests, pack, succeeded } from "../support/packing.ts"

const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

const address = `127.0.0.1:${await freePort()}`
const registry = `http://${address}/`
const home = sandbox()
let verdaccio: ReturnType<Sandbox["start"]>

/** Points the sandbox's npm at the local registry, and at nothing else. */
const connect = (box: Sandbox) => {
  box.write({
    [join(box.home, ".npmrc")]: `registry=${registry}\n//${address}/:_authToken=none\nupdate-notifier=false\n`,
  })
  return box
}

const manifest = (version: string, more = {}) => ({
  "package.json": JSON.stringify({ name: "@scratch/widget", version, ...more }),
})
const project = (version: string, more = {}) => connect(gitSandbox(manifest(version, more)))

beforeAll(async () => {
  const config = {
    storage: "./storage",
    uplinks: {},
    packages: { "**": { access: "$all", publish: "$all" } },
    web: { enable: false },
    log: { type: "stdout", level: "error" },
  }
  home.write({ "config.yaml": JSON.stringify(config) })
  verdaccio = home.start(hostsBin("verdaccio"), ["--config", "config.yaml", "--listen", address])
  await vi.waitFor(() => fetch(`${registry}-/ping`), { timeout: 90_000, interval: 100 })
  for (const version of ["1.0.0", "1.1.0"]) succeeded(project(version).exec("npm", ["publish"]))
})

it("rejects a published version, the latest or not", () => {
  expect(project("1.1.0").error(["release", "check"])).toMatchObject({ status: 3, code: "already_published" })
  expect(project("1.0.0").error(["release", "check"])).toMatchObject({ status: 3, code: "published_earlier" })
})

it("follows a version from untagged to publishable", () => {
  const box = project("1.2.0")
  expect(box.json(["release", "check"])).toMatchObject({ state: "publishable", latest: "1.1.0", warnings: [] })
  box.git("branch", "v1.2.0")
  expect(box.error(["release", "check", "--expected", "1.2.0"])).toMatchObject({ status: 3, code: "untagged" })
  box.git("tag", "--annotate", "--message", "Release", "v1.2.0")
  expect(box.json(["release", "check", "--expected", "v1.2.0", "--require-tag"]).state).toBe("publishable")
  box.git("commit", "--allow-empty", "--message", "Later")
  expect(box.error(["release", "check", "--require-tag"])).toMatchObject({ status: 3, code: "tag_elsewhere" })
  expect(box.error(["release", "verify"])).toMatchObject({ status: 3, code: "not_published" })
})

it("asks the registry that publishConfig names", async () => {
  const box = project("1.1.0", { publishConfig: { registry } })
  box.write({ [join(box.home, ".npmrc")]: `registry=http://127.0.0.1:${await freePort()}/\nupdate-notifier=false\n` })
  expect(box.json(["release", "verify"]).state).toBe("published")
})

it("publishes this project only once it is tagged, and only once", () => {
  const box = connect(sandbox())
  copyCheckout(box)
  cpSync(join(repoRoot, "packages/cli/dist"), join(box.dir, "packages/cli/dist"), { recursive: true })
  pack(box)
  const { version } = manifests[0]
  const publish = () => box.exec("scripts/publish.sh", [""])
  expect(publish()).toMatchObject({ status: 3, stderr: expect.stringContaining(`no git tag v${version}`) })
  box.git("tag", `v${version}`)
  const printed = succeeded(publish())
  for (const { name } of manifests) expect(printed).toContain(`${name}: ${version} is published.`)
  expect(publish()).toMatchObject({ status: 3, stderr: expect.stringContaining("already published") })
})

it("only warns when the registry is down, and does not answer from npm's cache", async () => {
  const box = project("1.1.0")
  succeeded(box.exec("npm", ["view", "@scratch/widget"]))
  verdaccio.child.kill("SIGTERM")
  await verdaccio.exited
  const { status, stdout, stderr } = box.run(["release", "check", "--format", "json"])
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^Warning: .*ECONNREFUSED/)])
  expect(JSON.parse(stdout)).toMatchObject({ state: "publishable", rule: "registry-unreachable", latest: null })
  expect(box.error(["release", "verify"])).toMatchObject({ status: 1, code: "unverified" })
})
