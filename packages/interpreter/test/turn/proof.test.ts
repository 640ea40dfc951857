import { expect, it } from "vitest"
import { goalIn, sh } from "./project.ts"

const says = (word: string, answer: string) => `[ "$(sh app.sh ${word})" = ${answer} ]`
const files = {
  "app.sh": '[ "$1" != hi ] || echo hello\n',
  "tests/hi.sh": `${says("hi", "hello")}\n`,
  ".gitignore": "build/\nlib/\n",
}
const check = 'for t in tests/*.sh; do sh -e "$t" || exit 1; done'
const addsBye = `echo '[ "$1" != bye ] || echo ciao' >> app.sh`
const testsBye = `echo '${says("bye", "ciao")}' > tests/bye.sh`

it("proves a change by its tests, in three runs at most, and leaves the files as they were", async () => {
  const goal = await goalIn(files, check)
  expect(await goal.turn("echo '# Greets.' >> app.sh")).toMatchObject({ proof: "none", kinds: [], runs: 1 })
  expect(await goal.turn(`${addsBye}; ${testsBye}`)).toMatchObject({ proof: "new_tests", kinds: [], runs: 2 })
  const changed = await goal.turn("sed -i.old s/hello/hey/ app.sh tests/hi.sh; rm app.sh.old tests/*.old", {
    reviewer: "true",
  })
  expect(changed.reviewPrompt).toMatch(/With the tests as they were, `.*tests\/\*\.sh.*` fails/)
  expect(changed).toMatchObject({ proof: "new_tests", kinds: ["old_tests_fail"], runs: 3 })
  expect(sh(changed.cwd, "git status --porcelain; sh app.sh hi")).toBe("hey\n")
  expect(goal.sh("git log -1 --format='%(trailers)' loopx/g")).toMatch(
    /Loopx-Proof: new_tests\nLoopx-Review: approved\nLoopx-Concern: old_tests_fail: .*tests\/hi\.sh/,
  )
  const hollow = await goal.turn("echo '# More.' >> app.sh; echo 'sh app.sh' > tests/more.sh")
  expect(hollow).toMatchObject({ outcome: "delivered", proof: "none", kinds: ["hollow_tests"] })
  const reworded = await goal.turn("echo '# Again.' >> app.sh; echo 'sh ./app.sh' > tests/more.sh")
  expect(reworded.kinds).toEqual(["hollow_tests"])
})

it("gives the owner's check no credit once its test was changed", async () => {
  const goal = await goalIn(
    { ...files, "tests/bye.sh": says("bye", "ciao"), "tests/yo.sh": says("yo", "yo") },
    undefined,
  )
  const [bye, yo] = ["bye", "yo"].map((name) => ({ todo: { validationCommand: `sh tests/${name}.sh` } }))
  expect(await goal.turn(addsBye, bye)).toMatchObject({ grade: "proven", proof: "owner_check", kinds: [] })
  expect(await goal.turn("echo true > tests/yo.sh", yo)).toMatchObject({
    proof: "none",
    kinds: ["tests_removed", "old_tests_fail"],
  })
})

it("does not take a check that searches a test for a run of the old tests", async () => {
  const goal = await goalIn(files, check)
  const todo = { validationCommand: `${says("bye", "ciao")} && grep -q bye tests/hi.sh` }
  const turn = await goal.turn(`${addsBye}; echo '${says("bye", "ciao")}' >> tests/hi.sh`, { todo })
  expect(turn).toMatchObject({ outcome: "delivered", proof: "new_tests", kinds: [] })
})

it.each([
  ["in the owner's checkout", { workspace: "checkout" }],
  ["when they are turned off", { trials: false }],
])("makes no trials %s", async (_, settings) => {
  const goal = await goalIn(files, check, settings)
  expect(await goal.turn(`${addsBye}; ${testsBye}`)).toMatchObject({ outcome: "delivered", proof: "none", runs: 1 })
})

it("lets no stale build output decide a trial", async () => {
  const builds = "mkdir -p build; for f in src/*; do cp $f build; done"
  const goal = await goalIn({ ...files, "src/a": "a" }, `${builds}; ${check}`)
  const added = await goal.turn(`echo b > src/b; echo 'test -f build/b' > tests/b.sh; ${builds}`)
  expect(added).toMatchObject({ proof: "new_tests", kinds: [], runs: 2 })
  expect(sh(added.cwd, "ls build")).toBe("a\nb\n")
})

it("refuses a runner that no longer runs the tests, however it was disarmed", async () => {
  const goal = await goalIn({ ...files, "run_tests.sh": `set -e\nls tests\n${check}\n` }, "sh run_tests.sh")
  expect(await goal.turn(`${testsBye}; echo '# Bye.' >> app.sh; echo 'ls tests' > run_tests.sh`)).toMatchObject({
    outcome: "failed",
    summary: expect.stringMatching(/no longer runs what it ran.*run_tests\.sh/),
  })
  expect(await goal.turn(`git checkout run_tests.sh; echo 'echo Done' >> run_tests.sh; ${addsBye}`)).toMatchObject({
    proof: "new_tests",
    kinds: ["check_config"],
    runs: 3,
  })
})

it.each([
  ["an ignored folder", "mkdir -p src/lib; echo x > src/lib/a", "src/lib/a"],
  ["a source folder that is named like output", "mkdir -p src/build; echo x > src/build/a", "src/build/a"],
  ["a repository of its own", "git init -q --template= web; echo x > web/a", "web/a"],
  ["a secret", "echo KEY=x > .env", ".env"],
])("voids a pass that needs %s", async (_, script, path) => {
  const goal = await goalIn(files, undefined, { workspace: "checkout" })
  const turn = await goal.turn(`${addsBye}; ${script}`, { todo: { validationCommand: `test -f ${path}` } })
  expect(turn).toMatchObject({ outcome: "failed", summary: expect.stringContaining("commit would lack") })
  expect(goal.read(path)).toContain("x")
})

it("names what is held back from a commit that does not need it", async () => {
  const goal = await goalIn(files, check)
  const turn = await goal.turn(`${addsBye}; echo KEY=x > .env; mkdir node_modules build; touch node_modules/a build/a`)
  expect(turn).toMatchObject({ outcome: "delivered", runs: 1 })
  expect(turn.concerns.map(({ kind, paths }) => `${kind} ${paths}`).toSorted()).toEqual([
    "left_out .env",
    "left_out node_modules/",
  ])
})

it("takes a check that fails only at first for no proof", async () => {
  const goal = await goalIn(files, undefined)
  const todo = { validationCommand: `test -f ${goal.outside}/warm || { touch ${goal.outside}/warm; exit 1; }` }
  expect(await goal.turn("true", { todo, claims: false })).toMatchObject({ outcome: "failed" })
  expect(await goal.turn("true")).toMatchObject({ proof: "none", kinds: ["no_change"] })
})

it("drops a reviewer's edits and commits, and keeps a copy", async () => {
  const goal = await goalIn(files, check, { workspace: "checkout" })
  const reviewer =
    "echo mine > app.sh; echo a > notes; git add -A; git -c user.name=r -c user.email=r@example.com commit -qm Mine"
  const turn = await goal.turn(addsBye, { reviewer })
  expect(turn).toMatchObject({ outcome: "delivered", review: { verdict: "approved" } })
  expect(goal.sh("git status --porcelain; git log --format=%s; sh app.sh bye")).toBe("Do it\nstart\nciao")
  expect(goal.sh(`git show ${/refs\/\S+kept\/\w+/.exec(turn.summary)[0]}:notes`)).toBe("a")
})
