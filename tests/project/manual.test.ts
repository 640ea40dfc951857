// Runs the commands of the README and the first-goal guide as they are written, with real pi and a scripted model.
import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { expect, it } from "vitest"
import { agentRig } from "../support/agents.ts"
import { loopxBin, repoRoot } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"

const read = (path: string) => readFileSync(join(repoRoot, path), "utf8")
const blocksOf = (page: string) => [...read(page).matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block)

/** Runs a script beside a model that answers each turn with one shell command. */
const follow = async (script: string, files: object, ...commands: Array<string>) => {
  const rig = await agentRig(
    "pi",
    commands.flatMap((command) => [{ calls: [{ name: "bash", args: { command } }] }, { text: "Done." }]),
  )
  const bin = join(rig.dir, "bin")
  mkdirSync(bin)
  symlinkSync(loopxBin, join(bin, "loopx"))
  writeFiles(rig.home, { ".gitconfig": "[user]\nname = Owner\nemail = owner@example.com\n" })
  writeFiles(rig.cwd, { ...files })
  const { code, stdout, stderr } = await rig.exec("bash", ["-ec", script], {
    env: { PATH: bin + delimiter + rig.env.PATH },
  })
  expect(code, stdout + stderr).toBe(0)
  return { stdout, requests: rig.requests }
}

it("runs the README's commands", async () => {
  const [journey, npm, ...loopx] = blocksOf("README.md")
  for (const [command] of npm.matchAll(/^npm \w+/gm)) expect(read(".ci/run").split("\n")).toContain(command)
  const { stdout } = await follow(
    ["git init -q; git add .; git commit -qm Start\n", journey, ...loopx].join(""),
    { "package.json": { scripts: { test: "true" } }, "PLAN.md": "- [ ] Write the exporter\n" },
    "touch export.js; loopx todo complete",
    "loopx review approve",
  )
  expect(stdout).toMatch(
    /The goal is closed[^]*1 of 1 todo delivered[^]*Landed[^]*1 of 1 done[^]*delivered, no regression/,
  )
})

it("takes the first goal from an empty folder to merged work", async () => {
  const slug = 'export const slug = (text) => text.toLowerCase().match(/\\w+/g).join("-")'
  const test = 'import { slug } from "./slug.js"; if (slug("A b") !== "a-b") throw new Error()'
  const approve = "loopx review approve"
  const { stdout, requests } = await follow(
    blocksOf("docs/first-goal.md").join(""),
    {},
    `echo '${slug}' > slug.js; echo '${test}' > slug.test.js; loopx todo complete`,
    approve,
    'loopx gate open "Which licence?" --unblocks-todo-id 2',
    "echo MIT > LICENSE; loopx todo complete",
    approve,
    approve,
  )
  expect(stdout).toMatch(
    /proof new_tests[^]*Which licence[^]*The base has moved[^]*The goal is closed[^]*Landed[^]*Merge loopx/,
  )
  expect(requests[6]).toContain("Approved: MIT")
})

it("links only to pages and headings that exist", () => {
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )
  const pages = globSync(["*.md", "docs/*.md", "examples/*.md", "packages/*/README.md"], { cwd: repoRoot })
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path === "" ? page : join(dirname(page), path)
      return existsSync(join(repoRoot, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`]
    }),
  )
  expect(pages).toContain("README.md")
  expect(broken).toEqual([])
})
