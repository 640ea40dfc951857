import { NodeServices } from "@effect/platform-node"
import { Subprocess } from "@loopx/core"
import { Effect, Stream } from "effect"
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { tmpdir } from "node:os"
import { expect, it } from "vitest"

const start = (script: string, more = {}) => Subprocess.lines({ ...Subprocess.shell(script), cwd: tmpdir(), ...more })
const collect = (stream) => Effect.runPromise(Stream.runCollect(stream).pipe(Effect.provide(NodeServices.layer)))
const stateOf = (pid) => spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.slice(0, 1)
const running = (pid) => /^[^Z]/.test(stateOf(pid))
// A process in a session of its own, as agents start their commands.
const detached = `'${process.execPath}' -e 'const c = child_process.spawn("sleep", ["60"], { detached: true, stdio: "inherit" }); c.unref(); console.log(String(c.pid))'`

it("gives the lines of both outputs and then the exit", async () => {
  const events = await collect(start(`cat; printf "$A" >&2; exit 3`, { stdin: "é\r\n\nb", env: { A: "a" } }))
  expect(events.filter((event) => event.source === "stdout").map((event) => event.text)).toEqual(["é", "", "b"])
  expect(events).toContainEqual({ type: "line", source: "stderr", text: "a" })
  expect(events.at(-1)).toEqual({ type: "exit", code: 3 })
})

it("reports a signal as a shell would, and survives input that nobody reads", async () => {
  expect(await collect(start("kill -9 $$", { stdin: "x".repeat(1e6) }))).toEqual([{ type: "exit", code: 137 }])
})

it("cuts off an endless line and loses nothing after it", async () => {
  const events = await collect(start("head -c 30000000 /dev/zero; echo; seq 50000"))
  expect(events[0].text.length).toBe(4_000_000)
  expect(events.length).toBe(50_002)
})

it("names a missing program", async () => {
  await expect(collect(start("", { command: "no-such-program" }))).rejects.toThrow("no-such-program was not found")
})

it("ends with the program, and so does what it left holding the pipes", async () => {
  const [first, second, exit] = await collect(start(`sleep 60 & echo $!; ${detached}`))
  expect(exit).toEqual({ type: "exit", code: 0 })
  expect([running(first.text), running(second.text)]).toEqual([false, false])
})

it("kills a program that ignores the request to stop", async () => {
  const [line] = await collect(Stream.take(start(`trap "" TERM; echo $$; sleep 60`), 1))
  expect(running(line.text)).toBe(false)
})

it("shares a watchdog between programs that follow each other, and still ends what each leaves", async () => {
  const mark = "env | grep ^LOOPX_PROCESS_ | sort | xargs"
  const firstLine = (script) => Effect.map(Stream.runCollect(start(script)), ([line]) => line.text)
  const steps = Effect.gen(function* () {
    const first = yield* firstLine(mark)
    expect(yield* firstLine(mark)).toBe(first)
    // The end of one program leaves another alone.
    const [slow, quick] = yield* Effect.forEach([`sleep 0.5; ${mark}`, mark], firstLine, { concurrency: 2 })
    expect(slow).toMatch(/^LOOPX_PROCESS_/)
    expect(slow).not.toBe(quick)
    for (const script of [detached, "sleep 60 & echo $!", detached])
      expect(running(yield* firstLine(script))).toBe(false)
    yield* firstLine(mark)
  })
  await Effect.runPromise(steps.pipe(Subprocess.sharingWatchdogs, Effect.provide(NodeServices.layer)))
  const processes = spawnSync("ps", ["-Aww", "-o", "ppid=,command="], { encoding: "utf8" }).stdout
  expect(processes).not.toMatch(RegExp(`^ *${process.pid} /bin/sh`, "m"))
})

/** A process that runs an agent as loopx does, and the ids of the agent and of a command that the agent has detached. */
const runAgent = async (shared) => {
  const program = `
    import { NodeServices } from "@effect/platform-node"
    import { Subprocess } from "@loopx/core"
    import { Effect, Stream } from "effect"
    Subprocess.lines({ ...Subprocess.shell("true"), cwd: "." }).pipe(
      Stream.drain,
      Stream.concat(Subprocess.lines({ ...Subprocess.shell(process.argv[1]), cwd: ".", followSuspension: true })),
      Stream.runForEach((line) => Effect.sync(() => console.log(line.text))),
      ${shared ? "Subprocess.sharingWatchdogs," : ""} Effect.provide(NodeServices.layer), Effect.runFork)`
  const agent = `echo $$ $(${detached} | head -1); sleep 60`
  const args = ["-C", "@loopx/source", "--input-type=module", "-e", program, agent]
  const loopx = spawn(process.execPath, args, { cwd: import.meta.dirname, stdio: ["ignore", "pipe", "inherit"] })
  const pids = String(await once(loopx.stdout, "data"))
    .trim()
    .split(" ")
  const become = (state: string) =>
    expect.poll(() => pids.map(stateOf).join(""), { timeout: 20_000 }).toMatch(RegExp(`^${state}$`))
  return { loopx, become }
}

it.each([false, true])("leaves no orphan when loopx itself is killed (shared watchdog: %s)", async (shared) => {
  const { loopx, become } = await runAgent(shared)
  await become("SS")
  loopx.kill("SIGKILL")
  await become("Z*")
})

it("suspends the agent for as long as loopx is suspended, and ends it if loopx dies meanwhile", async () => {
  const { loopx, become } = await runAgent(true)
  for (const [signal, states] of [
    ["SIGSTOP", "TT"],
    ["SIGCONT", "SS"],
    ["SIGSTOP", "TT"],
    ["SIGKILL", "Z*"],
  ] as const) {
    loopx.kill(signal)
    await become(states)
  }
})
