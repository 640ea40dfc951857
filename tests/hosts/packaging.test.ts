import { readFileSync, readdirSync } from "node:fs"
import { delimiter, join } from "node:path"
import { beforeAll, describe, expect, it } from "vitest"
import { repoRoot, type Sandbox, sandbox } from "../support/cli.ts"
import { dashboardLink } from "../support/dashboard.ts"
import { examples } from "../support/examples.ts"
import { copyCheckout, hostsBin, manifests, pack, succeeded, tarballName } from "../support/packing.ts"

const cli = manifests.find(({ name }) => name === "@loopx/cli")

/** What every installed CLI must do: a command line, and what it prints. */
const commandLines: ReadonlyArray<readonly [string, RegExp]> = [
  ["--version", new RegExp(`^${cli.version}\n`)],
  ["--help", /EXAMPLES/],
  ["machines list", /^release /m],
  ["demo --format json", /"stopped": ?"goal_closed"/],
]

/** What a new TypeScript project must compile and run against the installed libraries, and what each prints. */
const programs: ReadonlyArray<readonly [string, RegExp]> = [
  ["tests/hosts/fixtures/consumer.ts", /^rejected version-drift$/m],
  ["examples/harness.ts", examples["harness.ts"]],
  ["examples/command-host.ts", examples["command-host.ts"]],
  ["packages/core/README.md", /^open\n$/],
  ["packages/guard/README.md", /^block\n$/],
  ["packages/interpreter/README.md", /^normal_run\n$/],
]

const moduleOf = (file: string) => file.replace(/\W/g, "-")

/** A program's text, or a README's first block of it. */
const sourceOf = (file: string) => {
  const text = readFileSync(join(repoRoot, file), "utf8")
  return file.endsWith(".md") ? /```ts\n([^]*?)```/.exec(text)![1] : text
}

const packed = sandbox()
const tarball = (manifest) => join(packed.dir, "dist", tarballName(manifest))
beforeAll(() => void pack(packed))

/** Dependencies come from the registry, so this npm keeps the developer's own settings and cache. */
const install = async (box: Sandbox, ...args: Array<string>) => {
  const own = Object.entries(process.env).filter(([key]) => !/^npm_(?:config_.*prefix|package|lifecycle)/.test(key))
  const flags = ["--prefer-offline", "--no-audit", "--no-fund"]
  succeeded(await box.start("npm", ["install", ...flags, ...args], { env: Object.fromEntries(own), input: "" }).exited)
}

const installAndUse = async (...source: Array<string>) => {
  const box = sandbox()
  const prefix = join(box.home, "npm")
  await install(box, "--global", "--prefix", prefix, ...source)
  const loopx = join(prefix, "bin/loopx")
  // The checkout's loopx is on the sandbox's PATH too, and must not be the one that the demo's agent finds.
  const env = { PATH: [join(prefix, "bin"), box.env.PATH].join(delimiter), TMPDIR: box.root }
  for (const [line, expected] of commandLines)
    expect(succeeded(box.exec(loopx, line.split(" "), { env }))).toMatch(expected)

  succeeded(box.exec(loopx, ["connect", "--objective", "Ship it"]))
  const [, origin, token] = await box.start(loopx, ["dashboard", "--port", "0", "--no-open"]).waitFor(dashboardLink)
  const fetched = async (path: string) => {
    const response = await fetch(origin + path, { headers: { authorization: `Bearer ${token}` } })
    expect(response.status, path).toBe(200)
    return response.text()
  }
  expect(await fetched("/")).toContain("/main.js")
  await fetched(/\/Patch-[\w-]+\.js/.exec(await fetched("/main.js"))![0])
  await fetched(/\/\w+\.woff2/.exec(await fetched("/main.css"))![0])
  expect(JSON.parse(await fetched("/api/status")).goals).toMatchObject([{ goal_id: "ship-it" }])
  return join(prefix, "lib/node_modules")
}

describe("the CLI", () => {
  it("installs from its tarball alone, with no registry", async () => {
    const installed = await installAndUse("--offline", tarball(cli))
    const notices = readFileSync(join(installed, cli.name, "dist/THIRD-PARTY-NOTICES.txt"), "utf8")
    for (const name of ["preact", "diff", "@fontsource-variable/inter"]) expect(notices).toContain(`== ${name} ==`)
  })

  // npm installs every development dependency and builds, which takes minutes on a busy machine.
  it("installs from a git URL", { timeout: 600_000 }, async () => {
    const repository = sandbox()
    copyCheckout(repository)
    await installAndUse(`git+file://${repository.dir}`)
  })
})

describe("the tarballs", () => {
  it("are one for each package, all of one version", () => {
    expect(readdirSync(join(packed.dir, "dist")).sort()).toEqual(manifests.map(tarballName).sort())
    expect(new Set(manifests.map(({ version }) => version))).toEqual(new Set([cli.version]))
    expect(cli.dependencies).toBeUndefined()
  })

  it.each(manifests)("$name has a sound manifest, its licence, a README and no path of this machine", (manifest) => {
    succeeded(packed.exec(hostsBin("publint"), ["run", "--strict", tarball(manifest)]))
    expect(succeeded(packed.exec("tar", ["-tzf", tarball(manifest)]))).toContain("package/LICENSE\n")
    const readme = succeeded(packed.exec("tar", ["-xzOf", tarball(manifest), "package/README.md"]))
    expect(readme.split("\n")[0]).toBe(`# ${manifest.name}`)
    expect(succeeded(packed.exec("tar", ["-xzOf", tarball(manifest)])).includes(`${repoRoot}/packages`)).toBe(false)
  })

  it.each(manifests)("$name has types that resolve for every export", (manifest) => {
    succeeded(packed.exec(hostsBin("attw"), ["--profile", "esm-only", "--no-definitely-typed", tarball(manifest)]))
  })
})

describe("a new TypeScript project", () => {
  const project = sandbox()
  const specifiers = manifests.flatMap(({ name, exports }) =>
    Object.keys(exports).flatMap((subpath) =>
      subpath !== "./internal" && exports[subpath].types ? [name + subpath.slice(1)] : [],
    ),
  )

  beforeAll(async () => {
    const compilerOptions = {
      module: "nodenext",
      strict: true,
      skipLibCheck: true,
      outDir: "out",
      rootDir: "src",
      types: ["node"],
      typeRoots: [join(repoRoot, "node_modules/@types")],
    }
    const sources = [...programs.map(([file]) => file), ...Object.keys(examples).map((name) => `examples/${name}`)]
    project.write({
      "package.json": JSON.stringify({ private: true, type: "module" }),
      "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"] }),
      "src/every-export.ts": specifiers.map((name, index) => `export * as m${index} from "${name}"\n`).join(""),
      ...Object.fromEntries(sources.map((file) => [`src/${moduleOf(file)}.ts`, sourceOf(file)])),
    })
    const platform = `@effect/platform-node@${cli.devDependencies["@effect/platform-node"]}`
    await install(project, "--ignore-scripts", platform, ...manifests.map(tarball))
    succeeded(project.exec(join(repoRoot, "node_modules/.bin/tsc"), []))
  })

  it("imports every export, with only the dependencies that the packages declare", () => {
    succeeded(project.exec(process.execPath, ["out/every-export.js"]))
  })

  it("cannot import the internal entry point", () => {
    const { stderr } = project.exec(process.execPath, ["--eval", 'import("@loopx/interpreter/internal")'])
    expect(stderr).toContain("ERR_PACKAGE_PATH_NOT_EXPORTED")
  })

  it.each(programs)("runs %s", (file, expected) => {
    expect(succeeded(project.exec(process.execPath, [`out/${moduleOf(file)}.js`]))).toMatch(expected)
  })
})
