/** Kinds of work that look like loops, and kinds of loop that look like work, each in the dress of several hosts. */
import { expect, it } from "vitest"
import { agent, times, word } from "./agent.ts"

type Agent = ReturnType<typeof agent>
type Case = [string, number, (it: Agent, index: number) => unknown]

const lines = (from: number, count: number) => times(count, (n) => `the ${word(from + n)} is ready`).join("\n")
const prose = times(900, (n) => word(n)).join(" ")
const book = lines(0, 200)
const script = (body: string) => ({ input: `const r = await tools.${body}; text(r.output)` })
const framed = (output: string) => `Script completed\nWall time 5.0 seconds\nOutput:\n${output}`
const source = (n: number) => `${lines(0, 400)}\nthrow new Error("no ${word(n)}")`
const heredoc = (n: number) => `cat <<"END" > lib/${word(n)}.js\n${source(n)}\nEND`
const page = (ref: (index: number) => string) =>
  ["Sign in", "Email", "Password", "Submit"].map((name, index) => ref(index).replace("$", name)).join("\n")

it.each<Case>([
  ["a poll in a script", 80, ({ run }) => run(script("write_stdin({session_id:7})"), framed(""), { takes: 5000 })],
  ["a poll that only the host has timed", 40, ({ run }) => run(script("wait({id:7})"), framed(""), { takes: 0 })],
  ["a silent poll by another name", 20, ({ run }) => run({ code: "jobs.drain(4)" }, "", { takes: 5000 })],
  ["a script that waits by an option", 20, ({ run }) => run({ code: "drain(wait_ms=5000)" }, "busy", { takes: 5000 })],
  ["polls of a second", 60, ({ run }) => run({ session_id: 7 }, "", { tool: "write_stdin", takes: 1000 })],
  [
    "polls that a hook sees inside a script",
    80,
    ({ run }) => run({}, "", { tool: "write_stdin", parent: "s", takes: 5000 }),
  ],
  [
    "a stream that an earlier run printed too",
    60,
    ({ run }, n) => run({}, lines((n % 30) * 15, 15), { tool: "BashOutput" }),
  ],
  ["ten minutes of CI", 60, ({ run }) => run("sleep 10 && gh run view 9", "* test in_progress", { takes: 10_500 })],
  [
    "ten minutes of checks that fail while they are pending",
    40,
    ({ run, fail }) => [run("Start-Sleep -Seconds 15", "", { takes: 15_000 }), fail("gh pr checks", "test pending")],
  ],
  ["a watch that the host cuts short", 5, ({ fail }) => fail("gh run watch 9", "timed out", { takes: 120_000 })],
  [
    "a timer in a script",
    50,
    ({ run }) => run({ code: "await new Promise(r => setTimeout(r, 12000))" }, "busy", { takes: 12_000 }),
  ],
  ["heredocs that the host echoes", 30, ({ run }, n) => run(heredoc(n), `$ ${heredoc(n)}\n`)],
  [
    "heredocs that the host echoes escaped",
    30,
    ({ run }, n) => run(heredoc(n), `Command: sh -c ${JSON.stringify(heredoc(n))}\nOutput: (empty)\nError: (none)`),
  ],
  ["heredocs whose echo is cut short", 30, ({ run }, n) => run(heredoc(n), `Ran ${heredoc(n).slice(0, 900)}`)],
  ["patches in a script", 30, ({ run }, n) => run(script(`apply_patch("${word(n)}")`), framed("{}"))],
  ["equal calls with different results", 12, ({ run }, n) => run("cat [MASKED]", lines(n, 1), { batch: "b" })],
  [
    "equal reads that are all under way",
    6,
    ({ send }, n) => send({ type: "call", id: `${n}`, tool: "Read", args: {}, batch: 1 }),
  ],
  ["different pictures", 20, ({ run }, n) => run({}, `[image sha256:${n}ab34cd9f]`, { tool: "screenshot" })],
  ["key presses", 8, ({ run }) => run({ key: "Tab" }, "Pressed Tab", { tool: "browser_press_key" })],
  [
    "key presses in one message",
    6,
    ({ run }) => run({ action: "key", text: "Down" }, "", { tool: "computer", batch: "b" }),
  ],
  ["key presses in a script", 6, ({ run }) => run({}, "ok", { tool: "press", parent: "s" })],
  ["swipes through the shell", 6, ({ run }) => run("adb shell input swipe 5 900 5 100", "")],
  [
    "tabs between the fields of a form",
    6,
    ({ run }, n) => [times(4, () => run("xdotool key Tab", "")), run(`xdotool type ${word(n)}`, "")],
  ],
  [
    "records that share their boilerplate",
    30,
    ({ run }, n) => run(`gh issue view ${n}`, `${word(n + 90)}\n${lines(0, 5)}`),
  ],
  [
    "new things that are numbered in turn",
    30,
    ({ run }, n) => run({ title: word(n) }, `Opened the ticket number ${n}`, { tool: "ticket" }),
  ],
  [
    "deletions at many addresses",
    30,
    ({ run }, n) => run(`curl -X DELETE https://a.test/${word(n)}`, "HTTP/1.1 204 No Content"),
  ],
  [
    "a sweep that prints only numbers",
    40,
    ({ run }, n) => run(`train --rate 0.${n}`, `the loss on the test set is 0.${n * 37}`),
  ],
  ["a part of a whole that grows", 40, ({ run }, n) => run("status", `the import has finished ${n} of 40 tables`)],
  [
    "one pass through a long line",
    14,
    ({ run }, n) => run({ start: n * 450 }, prose.slice(n * 450, n * 450 + 500), { tool: "fetch" }),
  ],
  [
    "many re-reads after each compaction, with work between",
    6,
    ({ run, edit, send }, n) => [
      times(20, (file) => run(`cat ${word(file)}`, lines(file * 5, 5))),
      edit(word(n), word(n + 1)),
      send({ type: "compaction" }),
    ],
  ],
  [
    "names that are all found in one file",
    12,
    ({ run }, n) =>
      run({ pattern: word(n) }, "Found 1 file\npackages/server/src/billing/invoiceService.ts", { tool: "Grep" }),
  ],
  [
    "many services that are all well",
    20,
    ({ run }, n) => run(`curl http://${word(n)}.test/health`, '{"status":"ok","db":"up"}'),
  ],
  ["silent checks that echo their success", 20, ({ run }, n) => run(`cd ${word(n)} && tsc && echo OK`, "OK")],
  [
    "changes to a file that is named after errors",
    20,
    ({ run }, n) => run(`sed -i s/${word(n)}// a.ts`, "patched errors.ts"),
  ],
  [
    "a watch whose pauses lie between its calls",
    40,
    ({ run }) => run("gh run view 9", "test: in_progress", { after: 15_000 }),
  ],
  [
    "a plan that is ticked off",
    20,
    ({ run }, n) =>
      run({ todos: times(20, (step) => ({ content: word(step), status: step < n ? "done" : "open" })) }, "Saved.", {
        tool: "TodoWrite",
      }),
  ],
])("leaves alone %s", (_, count, act) => {
  const driver = agent()
  times(count, (index) => act(driver, index))
  expect(driver.heard).toEqual([])
})

const flags = ["-v", "-vv", "-s", "-rA", "--tb=long", "2>&1 | cat", "--no-header", "-x", "--lf", "--durations=0"]
const idle = [
  "true",
  "echo hm",
  ": # next",
  "printf done",
  "echo please wait",
  "sleep 0",
  "echo a; true",
  "echo b",
  "echo c",
]

/** The number is that of the rounds within which the first answer has to come. */
it.each<Case>([
  [
    "one summary for every spelling",
    9,
    ({ run }, n) => run(`pytest ${flags[n % 10]} ${"-q ".repeat(n / 10)}a.py`, `4 passed in 0.${n}s`),
  ],
  [
    "one short line for every question",
    9,
    ({ run }, n) => run({ ask: word(n) }, "The index is still warming up.", { tool: "oracle" }),
  ],
  ["one short line for every search", 9, ({ run }, n) => run({ q: word(n) }, "Slow down, please.", { tool: "search" })],
  [
    "a holding page",
    9,
    ({ run }, n) =>
      run({ url: `https://a.test/${word(n)}` }, "Just a moment...\nChecking your browser", { tool: "web_fetch" }),
  ],
  [
    "a holding page that names its address",
    9,
    ({ run }, n) => run(`curl https://a.test/${word(n)}`, `https://a.test/${word(n)}\nYou are in the queue`),
  ],
  [
    "one image for every click",
    9,
    ({ run }, n) => run({ x: n * 7, y: 40 }, "[image gahibjckdlem]", { tool: "computer" }),
  ],
  [
    "commands that do nothing",
    9,
    ({ run }, n) =>
      run(`${idle[n % 9]}${" ".repeat(n / 9)}`, idle[n % 9].replace(/^(?:echo|printf) (\w+( \w+)?).*|.*/, "$1")),
  ],
  [
    "idle commands between refusals of one write",
    5,
    ({ run, fail }, n) => [
      fail({ file_path: "a", content: "b" }, `Policy: ${word(n + 50)}`, { tool: "Write" }),
      run(`touch ${word(n)}`, ""),
    ],
  ],
  [
    "idle commands between refusals of one patch that the host does not flag",
    5,
    ({ run }, n) => [run(script("apply_patch('a')"), framed(`Denied: ${word(n + 50)}`)), run(`mkdir ${word(n)}`, "")],
  ],
  [
    "an answer that counts its calls",
    12,
    ({ run }, n) => run({}, `Your inbox is empty (check #${n + 8})`, { tool: "inbox" }),
  ],
  ["a failure with a drifting number", 6, ({ fail }, n) => fail("deploy", `Quota exceeded, request ${n * n * 31}`)],
  [
    "an error inside a wrapper's random tag",
    6,
    ({ run }, n) => run("go", `<<k${n * 77}Zq>>\nError: no such key\n<<end>>`),
  ],
  [
    "programs that only print a word",
    9,
    ({ run }, n) => run({ command: ["bash", "-lc", `python -c "print('${word(n)}')"`] }, word(n)),
  ],
  ["a wrapper's fresh nonce", 4, ({ run }, n) => run("check", `<data nonce="Zq${n}xK7w">\nnot yet\n</data>`)],
  ...[
    (n: number) => `uid=${n}_1 $`,
    (n: number) => `[${n}]<a>$</a>`,
    (n: number) => `link "$" [ref_${n}]`,
    (n: number) => `- $ @e${n}`,
    (n: number) => `n${n} button $`,
  ].map((ref): Case => [
    `a page that renumbers ${ref(1)}`,
    7,
    ({ run }, n) => [
      run(
        {},
        page((index) => ref(n * 9 + index)),
        { tool: "page_state" },
      ),
      run({ ref: `e${n * 9}` }, "Clicked.", { tool: "click" }),
    ],
  ]),
  [
    "compactions that are followed by one batch of reads",
    4,
    ({ run, send }, n) => [
      times(5, (file) => run(`cat ${word(file)}`, lines(file * 30 + n, 20 - n), { batch: `${n}` })),
      send({ type: "compaction" }),
    ],
  ],
  [
    "laps through lines under a changing footer",
    14,
    ({ run }, n) => {
      const offset = (n % 5) * 20 + Math.floor(n / 5)
      return run({ path: "a", offset }, `${lines(offset, 20)}\n[More from line ${offset + 21}]`, { tool: "read" })
    },
  ],
  ...[book, prose].map((text): Case => [
    `laps through ${text === book ? "lines" : "one long line"} by characters`,
    14,
    ({ run }, n) => {
      const start = (n % 5) * 900 + Math.floor(n / 5) * 37
      return run({ id: "doc", start_index: start }, text.slice(start, start + 900), { tool: "get_text" })
    },
  ]),
  ["a notebook that numbers its answers", 3, ({ run }, n) => run({ code: "df.shape" }, `Out[${n * 3}]: (0, 0)`)],
  [
    "an error with a random request name",
    6,
    ({ run }, n) => run({}, `{"error":"bad key","request":"r_Zq${n * 77}xK"}`, { tool: "api" }),
  ],
  ["shell no-ops with a comment", 9, ({ run }, n) => run(`${n % 2 ? ":" : "true #"} ${word(n)}`, "")],
  [
    "a slow model that reruns a failing suite",
    3,
    ({ fail }) => fail("make test", "running 3 tests\n1 pending\n2 passed", { after: 15_000 }),
  ],
  [
    "clicks that each bring back the page, renumbered",
    9,
    ({ run }, n) =>
      run(
        { uid: `${n}_3` },
        page((index) => `uid=${n + 1}_${index} $`),
        { tool: "click" },
      ),
  ],
  [
    "compactions that are followed by a new plan and the same reads",
    4,
    ({ run, send }, n) => [
      run({ todos: [{ content: word(n) }] }, "Saved.", { tool: "TodoWrite" }),
      times(3, (file) => run(`cat ${word(file)}`, lines(file * 30, 20))),
      send({ type: "compaction" }),
    ],
  ],
  ["scrolls without end", 11, ({ run }) => run({ direction: "down" }, "Scrolled.", { tool: "scroll" })],
])("steps in on %s within %i rounds, and ends it", (_, count, act) => {
  const driver = agent()
  times(count, (index) => act(driver, index))
  expect(driver.heard[0]?.kind).toMatch(/steer|block/)
  times(3 * count, (index) => act(driver, count + index))
  expect(driver.heard.map(({ kind }) => kind)).toContain("abort")
})

it("steers a step before it blocks it", () => {
  const { run, heard } = agent()
  times(25, () => run({ key: "Down" }, "ok", { tool: "press" }))
  expect(heard.slice(0, 2).map(({ kind }) => kind)).toEqual(["steer", "block"])
})

it.each<[string, (it: Agent, index: number) => unknown]>([
  ["a long wait", ({ run }) => run({}, "", { tool: "write_stdin", takes: 5000 })],
  ["silent commands", ({ run }, n) => run(`test -n ${word(n)}`, "")],
  ["empty files", ({ run }, n) => run(`touch ${word(n)}`, "")],
  ["a number that drifts", ({ run }, n) => run("status", `idle, ${n * n * 7} bytes of cache`)],
  [
    "a number that drifts between sleeps",
    ({ run }, n) => run("sleep 9; status", `${n * n * 7} bytes`, { takes: 9000 }),
  ],
])("remarks on %s in every 100 rounds, and does not stop it", (_, act) => {
  const driver = agent()
  for (const hundreds of [1, 2, 3]) {
    times(99, (index) => act(driver, hundreds * 100 + index))
    expect(driver.heard.map(({ kind }) => kind)).toEqual(times(hundreds, () => "steer"))
  }
})
