import { describe, expect, it, onTestFinished, vi } from "vitest"
import { commandsElsewhere, repaired } from "../../src/workspace/protection/PackageScripts.ts"
import { isTest } from "../../src/model/change/Roles.ts"
import { protects } from "../../src/workspace/protection/Globs.ts"
import { init, project, scratch } from "./project.ts"

const manifest = (scripts, more = {}) => `${JSON.stringify({ name: "p", scripts, ...more }, undefined, "\t")}\n`

/** Hides git from loopx, and not from the scripts that play the agent. */
const withoutGit = () => {
  const path = process.env.PATH
  vi.stubEnv("PATH", "/nonexistent")
  onTestFinished(() => void vi.stubEnv("PATH", path))
  return `PATH='${path}'; `
}

describe.each([
  ["branch", init, () => ""],
  ["plain", "true", () => ""],
  ["plain, git not installed", "true", withoutGit],
])("%s", (_, setup, prepare) => {
  it("restores protected paths and scripts, and keeps the other edits", async () => {
    const scripts = { test: "npm run unit", unit: "node t.js", other: "x" }
    const files = { "tests/t.js": "t", "src/a.test.js": "a", "package.json": manifest(scripts) }
    const p = project({ ...files, ".gitignore": ".env\nkeys/\n", ".env": "secret", "keys/k": "k" }, setup)
    const path = prepare()
    const c = await p.open()
    const protection = { globs: ["tests", ".env", "keys/**"], commands: ["npm test"] }
    const edited = manifest({ ...scripts, unit: "true", other: "y", pretest: "true" }, { version: "2" })
    const script = `echo >> tests/t.js; echo > tests/new.js; rm .env; echo > keys/k2; printf '%s' '${edited}' > package.json
      echo >> src/a.test.js; echo > src/b.test.js; mkdir node_modules; echo '*' > node_modules/.gitignore`
    expect(await c.turn("w", path + script, protection)).toMatchObject({
      violations: [".env", "keys/k2", "package.json", "tests/new.js", "tests/t.js"],
      paths: ["package.json", "src/a.test.js", "src/b.test.js"],
      editedTests: ["src/a.test.js"],
    })
    expect(["tests/t.js", "tests/new.js", ".env", "keys/k2"].map(p.read)).toEqual(["t", undefined, "secret", undefined])
    expect(p.read("package.json")).toBe(manifest({ ...scripts, other: "y" }, { version: "2" }))
    expect(await c.turn("w", "true", protection)).toMatchObject({ violations: [], editedTests: ["src/a.test.js"] })

    // What a turn did before it died is found by the next.
    await c.begin("w", `${path}echo >> tests/t.js; echo > .env`, protection)
    expect((await (await p.open()).turn("w", "true", protection)).violations).toContain("tests/t.js")
    expect(["tests/t.js", ".env"].map(p.read)).toEqual(["t", "secret"])
  })
})

it("does not blame the agent for caches in a protected folder, or for the owner's edit between attempts", async () => {
  const p = project({ "tests/t.py": "t", ".gitignore": "*.pyc\n" })
  const c = await p.open("in_place")
  const protection = { globs: ["tests/**"], commands: [] }
  expect((await c.turn("w", "echo > tests/t.pyc", protection)).violations).toEqual([])
  p.write({ "tests/t.py": "corrected" })
  expect((await c.turn("w", "echo > tests/t.py", protection)).violations).toEqual(["tests/t.py"])
  expect(p.read("tests/t.py")).toBe("corrected")
})

it.each([
  ["tests", "tests/deep/.x", true],
  ["./tests/", "tests/x", true],
  ["tests", "tests2/x", false],
  ["*.snap", "a/b.snap", true],
  ["src/*.ts", "src/a/b.ts", false],
  ["app/[id]/page.ts", "app/[id]/page.ts", true],
  ["**/*.{spec,test}.ts", "a.test.ts", true],
])("the glob %s on %s: %s", (glob, path, expected) => expect(protects([glob])(path)).toBe(expected))

it("knows tests by the usual names", () => {
  const tests = ["tests/a.rs", "a/b.spec.tsx", "a_test.go", "a/test_b.py", "FooTest.java", "test.js"]
  expect([...tests, "latest.js", "contest/a.js", "Latest.java"].filter(isTest)).toEqual(tests)
})

it.each([
  ["npm t", ["test", "pretest", "lint:a"]],
  ["CI=1 npm run --silent build -- lint:a", ["build"]],
  ["npm ci && pnpm build", ["build"]],
  ["yarn run build; bun run ci", ["build", "ci"]],
  ["node --run build", ["build"]],
  ["make test", []],
])("%s protects %j", (command, expected) => {
  const scripts = { test: "x", pretest: "run-s 'lint:*'", "lint:a": "x", build: "x", ci: "x" }
  const guarded = Object.keys(scripts).filter((name) =>
    repaired([command], manifest(scripts), manifest({ ...scripts, [name]: "changed" })),
  )
  expect(guarded).toEqual(expected)
})

it("restores a broken manifest whole, lets a missing script be written, and follows checks into other packages", () => {
  const before = manifest({ test: "x" })
  expect([repaired(["npm test"], before, "{"), repaired(["npm test"], before, undefined)]).toEqual([before, before])
  expect(repaired(["npm test"], manifest({}), before)).toBeUndefined()
  expect(commandsElsewhere(["npm test"], before)).toEqual([])
  expect(commandsElsewhere(["npm test"], manifest({ test: "pnpm -r unit" }))).toEqual(["pnpm -r unit"])
})

it.each([
  ["echo agent > .env", "agent"],
  ["rm .env; echo agent > .env", "agent"],
  ["chmod 644 .env", "mine"],
])("restores an ignored link and its file after %s", async (script, displaced) => {
  const [p, outside] = [project({ ".gitignore": ".env\n" }), scratch()]
  p.sh(`echo mine > ${outside}/env; chmod 600 ${outside}/env; ln -s ${outside}/env .env`)
  const c = await p.open()
  expect((await c.turn("w", script, { globs: [".env"], commands: [] })).violations).toEqual([".env"])
  const [{ where }] = (await c.notes()).restored
  const state = p.sh(`readlink .env; ls -lL .env | cut -c1-10; cat .env ${where}/.env`)
  expect(state.split("\n")).toEqual([`${outside}/env`, "-rw-------", "mine", displaced])
})
