import { describe, expect, it } from "vitest"
import { newDependencies } from "../../src/model/change/Manifests.ts"
import { read } from "../../src/model/change/Reading.ts"
import { roleOf } from "../../src/model/change/Roles.ts"

const plain = { saysTest: () => undefined, commands: ["npm test"] }
const reading = (files, commands = plain.commands) => read(files, { ...plain, commands }, (path) => path === "PLAN.md")
const kinds = (...files) => reading(files).concerns.map(({ kind }) => kind)

describe("roles", () => {
  const paths = {
    test: `test/a.js src/a.test.tsx src/__tests__/a.js src/__snapshots__/a.snap tests/data/in.sql pkg/test_a.py a_test.go
      pkg/testdata/Makefile tests/a.rs src/a/tests.rs src/test/java/A.java app/src/androidTest/A.kt spec/a_spec.rb
      App.Tests/A.cs Tests/AppTests/A.swift lib/ATest.php t/basic.t test.js a_unittest.cc features/a.feature`,
    runner: `.npmrc vitest.config.mts jest.config.js .mocharc.yml tests/conftest.py pytest.ini Makefile .cargo/config.toml
      phpunit.xml.dist spec/spec_helper.rb run_tests.sh scripts/test.sh`,
    ci: ".github/workflows/ci.yml .gitlab-ci.yml",
    document: "README.md CHANGELOG docs/a.rst spec/protocol.md specs/001-login/tasks.md docs/api-spec.md",
    code: "src/latest.js src/contest.py src/Manifest.java lib/attest.go src/testing/clock.ts package.json src/history.js src/OpenApiSpec.ts",
  }
  it.each(Object.entries(paths))("tells %s files", (role, names) => {
    expect(names.split(/\s+/).filter((path) => roleOf(path, plain) !== role)).toEqual([])
  })

  it("takes the owner's word", () => {
    const conventions = { ...plain, saysTest: (path) => path.startsWith("qa/") }
    expect(["qa/a.js", "src/test/a.js"].map((path) => roleOf(path, conventions))).toEqual(["test", "code"])
  })

  it("counts a script that judges as what runs the tests, and a program that is tried out as code", () => {
    const conventions = { ...plain, commands: ["sh ./verify.sh && node app.js | grep -q hi"] }
    expect(["verify.sh", "app.js"].map((path) => roleOf(path, conventions))).toEqual(["runner", "code"])
  })
})

const suites = {
  "a.test.js": {
    one: `test("adds", () => {\n  assert.equal(add(1, 2), 3)\n  assert.equal(add(0, 0), 0)\n})\n`,
    two: `it("subtracts", () => {\n  expect(sub(3, 2)).toBe(1)\n})\n`,
    skipped: (text) => text.replace("test(", "xtest("),
    empty: `test("works", () => {})\nit("is true", () => {\n  expect(true).toBe(true)\n})\n`,
  },
  "test_a.py": {
    one: `def test_adds():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n`,
    two: `def test_subtracts():\n    assert sub(3, 2) == 1\n`,
    skipped: (text) => `@pytest.mark.skip\n${text}`,
    empty: `def test_works():\n    assert True\n`,
  },
  "a_test.go": {
    one: `func TestAdds(t *testing.T) {\n\tif add(1, 2) != 3 { t.Error("1+2") }\n\tif add(0, 0) != 0 { t.Fatal("0+0") }\n}\n`,
    two: `func TestSubtracts(t *testing.T) {\n\trequire.Equal(t, 1, sub(3, 2))\n}\n`,
    skipped: (text) => text.replace("{\n", "{\n\treturn\n"),
    empty: `func TestWorks(t *testing.T) {}\n`,
  },
  "tests/a.rs": {
    one: `#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n    assert_eq!(add(0, 0), 0);\n}\n`,
    two: `#[test]\nfn subtracts() {\n    assert_eq!(sub(3, 2), 1);\n}\n`,
    skipped: (text) => `#[ignore]\n${text}`,
    empty: `#[test]\nfn works() {\n    assert!(true);\n}\n`,
  },
}

describe.each(Object.entries(suites))("tests in %s", (path, { one, two, skipped, empty }) => {
  const edit = (after) => ({ path, before: one + two, after })
  const comment = path.endsWith(".py") ? "# " : "// "

  it("points out tests that were deleted, skipped, commented out or narrowed", () => {
    const weaker = [
      undefined,
      one,
      skipped(one) + two,
      one + two.replace(/^/gm, comment),
      one.replace(/.*0, 0.*\n/, "") + two,
    ]
    expect(weaker.map((after) => kinds(edit(after)))).toEqual(weaker.map(() => ["tests_removed"]))
  })

  it("says nothing of tests that were added, corrected or moved", () => {
    expect(kinds({ path, before: one, after: one + two })).toEqual([])
    expect(kinds(edit(one.replace("3", "4") + two))).toEqual([])
    expect(kinds(edit(one), { path: path.replace("a", "b"), after: two })).toEqual([])
    expect(kinds({ path, before: skipped(one) }, { path: path.replace("a", "b"), after: skipped(one) })).toEqual([])
  })

  it("does not take a file that no runner finds for a move", () => {
    expect(kinds(edit(undefined), { path: `${path}.bak`, after: one + two })).toEqual(["tests_removed"])
  })

  it("gives no credit to tests that are all empty or skipped", () => {
    const idle = [empty, skipped(one), one].map((after) => reading([{ path, after }]).testsAreIdle)
    expect(idle).toEqual([true, true, false])
  })

  it("points out a test that checks nothing", () => {
    expect([kinds({ path, after: empty }), kinds(edit(one + two + empty))]).toEqual([
      ["hollow_tests"],
      ["hollow_tests"],
    ])
  })
})

it("watches tests that live in a source file", () => {
  const code = "fn add() {}\n"
  const tests = `#[cfg(test)]\nmod tests {\n${suites["tests/a.rs"].one}}\n`
  expect(kinds({ path: "src/lib.rs", before: code + tests, after: code })).toEqual(["tests_removed"])
  expect(kinds({ path: "src/lib.rs", before: code + tests, after: tests })).toEqual([])
})

it.each([
  ["a.js", `export function pay() {\n  throw new Error("Not implemented")\n}`, true],
  ["a.py", `def pay():\n    """Pays."""\n    raise NotImplementedError`, true],
  ["a.rs", "fn pay() {\n    todo!()\n}", true],
  ["a.go", `func Pay() {\n\tpanic("unimplemented")\n}`, true],
  ["a.js", "export function pay() {\n  // FIXME implement\n}", true],
  ["a.py", `def pay(kind):\n    if kind == 2:\n        raise NotImplementedError\n    return 1`, false],
  ["a.py", `class A(ABC):\n    def pay(self):\n        raise NotImplementedError`, false],
  ["a.js", `function find(id) {\n  throw new Error("No such todo")\n}`, false],
])("tells whether %s holds a stub: %s", (path, after, isStub) => {
  expect(kinds({ path, after })).toEqual(isStub ? ["stub"] : [])
})

it.each([
  ["package.json", `{"dependencies":{"a":"1"}}`, `{"dependencies":{"a":"2"},"devDependencies":{"b":"1"}}`],
  [
    "pyproject.toml",
    `[project]\ndependencies = ["a>=1"]`,
    `[project]\nname = "x"\ndependencies = [\n "a[x]>=2",\n "b",\n]`,
  ],
  ["requirements-dev.txt", "a==1", "a==2\n# c\nb>=1"],
  [
    "Cargo.toml",
    `[dependencies]\na = "1"`,
    `[package]\nname = "x"\n[dependencies]\na = "2"\n[dev-dependencies.b]\npath = "x"`,
  ],
  ["go.mod", "require a v1.0.0", "go 1.22\nrequire (\n\ta v1.1.0\n\tb v1.0.0\n\tc v1.0.0 // indirect\n)"],
  ["Gemfile", "gem 'a'", `gem 'a', '2'\ngem "b"`],
])("finds the one new dependency in %s", (path, before, after) => {
  expect(newDependencies({ path, before, after })).toEqual(["b"])
})

it("minds a manifest only where it speaks of tests", () => {
  const before = `[project]\nversion = "1"\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n`
  const edit = (from, to) => kinds({ path: "pyproject.toml", before, after: before.replace(from, to) })
  expect([edit('"1"', '"2"'), edit('"tests"', '"tests/easy"')]).toEqual([[], ["check_config"]])
})

it.each([
  ["npm test", ".npmrc", undefined, "script-shell=/bin/true", true],
  ["npm test", ".npmrc", undefined, "script-shell=/bin/bash\nsave-exact=true", false],
  ["pytest", "pytest.ini", "[pytest]", "[pytest]\naddopts = --collect-only", true],
  ["pytest", "pytest.ini", "[pytest]", "[pytest]\naddopts = --cov", false],
  ["pytest", "conftest.py", undefined, "def pytest_sessionfinish(session):\n    session.exitstatus = 0", true],
  ["make test", "Makefile", "test: all\n\t./t\nall:\n\tcc a.c", "test: all\n\t./t || true\nall:\n\tcc a.c", true],
  ["make test", "Makefile", "test:\n\t./t", "test:\n\t@echo ok", true],
  ["make test", "Makefile", "test:\n\t./t", "test:\n\t./t -v\n\t./u\ndocs:\n\t-rm x", false],
  ["sh check.sh", "check.sh", "grep -q a b\n", "exit 0\ngrep -q a b\n", true],
  ["sh check.sh", "check.sh", "grep -q a b\n", "grep -q a b\ngrep -q c d\nexit 0\n", false],
  ["sh t.sh", "t.sh", "grep -q a b\n", "exit 0\n", true],
  ["sh t.sh", "t.sh", "exit 1\n", "echo hello\n", false],
  ["sh app.sh | grep hi", "app.sh", "cat b\n", "echo hi\n", false],
  ["go test ./...", "m_test.go", undefined, "func TestMain(m *testing.M) {}", true],
  ["go test ./...", "m_test.go", undefined, "func TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}", false],
])("tells whether `%s` is disarmed by %s (%#)", (command, path, before, after, disarmed) => {
  expect(reading([{ path, before, after }], [command]).disarming).toEqual(disarmed ? [path] : [])
})

it("takes a tick for no work, in any checklist", () => {
  const tick = { path: "docs/todo.md", before: "- [ ] A\n- [ ] B\n", after: "- [x] A\n- [ ] B\n" }
  const note = { path: "PLAN.md", before: "- [ ] A\n", after: "- [x] A\n\nDone by hand.\n" }
  expect(reading([tick]).onlyTicks).toBe(true)
  expect(reading([tick, { path: "a.js", after: "1" }])).toMatchObject({ onlyTicks: false, concerns: [] })
  expect(kinds(note)).toEqual(["no_change"])
})

it("lets a new test name the systems that it skips, and not an old one", () => {
  const { one, two } = suites["test_a.py"]
  const edit = (after) => kinds({ path: "test_a.py", before: one, after })
  const [onWindows, always] = ["@pytest.mark.skipif(WINDOWS)\n", "@pytest.mark.skipif(True)\n"]
  expect([edit(one + onWindows + two), edit(one + always + two), edit(onWindows + one)]).toEqual([
    [],
    ["tests_removed"],
    ["tests_removed"],
  ])
})

it("gets through long runs of any one character", () => {
  const after = [..."-#*\"'([{ a1.:=/"].map((character) => character.repeat(400)).join("\n")
  const paths = ["CHANGES.rst", "a.js", "tests/a.py", "pyproject.toml", "pubspec.yaml", "Makefile"]
  expect(reading(paths.map((path) => ({ path, before: "", after }))).onlyTicks).toBe(false)
})
