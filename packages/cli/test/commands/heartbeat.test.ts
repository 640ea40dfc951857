/** The schedulers are stand-ins that note their arguments. What they are given is then run by a real shell. */
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../../../../tests/support/cli.ts"

const odd = `a b'c"d%h$HOME&<;é`

const standIns = {
  systemctl: `echo "$*" >>"$HOME/calls"; [ ! -e "$HOME/fail-$2" ] || { echo "No bus" >&2; exit 1; }`,
  launchctl: `echo "$*" >>"$HOME/calls"
    case $1 in print) [ -e "$HOME/loaded" ];; bootstrap) : >"$HOME/loaded";; bootout) rm "$HOME/loaded";; esac`,
  crontab: `[ ! -e "$HOME/fail-crontab" ] || { echo "Permission denied" >&2; exit 1; }
    if [ "$1" = - ]; then cat >"$HOME/crontab"; else cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for me" >&2; exit 1; }; fi`,
}

const setUp = (programs: ReadonlyArray<keyof typeof standIns> = ["systemctl", "crontab"]) => {
  const box = sandbox()
  box.env.LOOPX_HOME = join(box.home, odd)
  for (const name of programs) writeFileSync(join(box.bin, name), `#!/bin/sh\n${standIns[name]}\n`, { mode: 0o755 })
  mkdirSync(join(box.dir, odd))
  const json = (...args: Array<string>) => box.json(args, { cwd: odd })
  const error = (...args: Array<string>) => box.error(args, { cwd: odd })
  json("connect", "Ship")
  const home = (path: string) => readFileSync(join(box.home, path), "utf8")
  const put = (path: string, text = "") => writeFileSync(join(box.home, path), text)
  return { box, json, error, home, put }
}

const install = ["heartbeat", "install", "--command", "true"]

it("runs a todo from its cron line, in a bare environment, and keeps the user's own lines", () => {
  const { box, json, error, home, put } = setUp()
  const own = "MAILTO=me\n\n0 3 * * * backup\n"
  put("crontab", own)
  put("fail-show-environment")
  put("keys.env", "KEY=planted-value\n")
  json("todo", "add", "Write", "--validation-command", "test -s out")
  const agent = `printf '%s\\n' "$KEY" '100% "$x"' >out\nloopx todo complete`
  const flags = ["heartbeat", "install", "--command", agent, "--environment-file", join(box.home, "keys.env")]
  expect(error(...flags)).toMatchObject({ status: 3, code: "consent_required" })
  expect(error(...flags, "--yes", "--every", "7m")).toMatchObject({ status: 2, code: "invalid_interval" })
  json(...flags, "--dry-run")
  expect(home("crontab")).toBe(own)

  json(...flags, "--yes")
  const installed = json(...flags, "--yes", "--every", "2h")
  expect(installed).toMatchObject({ state: "heartbeat_enabled", scheduler: "cron" })
  expect(JSON.stringify(installed.files)).not.toContain("planted-value")
  expect(home("crontab")).toBe(`${own}${installed.crontab}\n`)

  // As cron reads it: five fields, then a command that ends at the first bare %.
  const command = /^0 \*\/2 \* \* \* ((?:\\%|[^%])*)/.exec(installed.crontab)![1].replaceAll("\\%", "%")
  const fire = () => box.exec("env", ["-i", `HOME=${box.home}`, "/bin/sh", "-c", command], { cwd: "/" })
  expect(fire()).toMatchObject({ status: 0, stdout: "", stderr: "" })
  expect(box.read(join(odd, "out"))).toBe('planted-value\n100% "$x"\n')
  expect(json("heartbeat", "status").state).toBe("first_tick_verified")
  expect(fire().status).toBe(0)
  expect(readFileSync(installed.heartbeat.log, "utf8")).toMatch(/Do not run. The goal is closed.\n$/)
  expect(json("status").goals).toMatchObject([{ grades: { proven: 1 }, counts: { turns: 1 } }])

  put("fail-crontab")
  expect(error("heartbeat", "uninstall")).toMatchObject({ status: 1, code: "scheduler_failed" })
  box.exec("rm", [join(box.home, "fail-crontab")])
  expect(json("heartbeat", "uninstall").removed).toBe(true)
  expect(home("crontab")).toBe(own)
})

it("installs a systemd timer, and leaves nothing when systemd refuses it", () => {
  const { box, json, error, home, put } = setUp()
  const units = join(box.home, ".config/systemd/user")
  put("fail-restart")
  expect(error(...install, "--yes")).toMatchObject({ status: 1, message: expect.stringContaining("No bus") })
  expect([readdirSync(units), json("heartbeat", "status").heartbeat]).toEqual([[], null])
  box.exec("rm", [join(box.home, "fail-restart")])

  const { name } = json(...install, "--yes").heartbeat
  expect(home("calls")).toContain(`--user daemon-reload\n--user enable ${name}.timer\n--user restart ${name}.timer\n`)
  expect(home(`.config/systemd/user/${name}.service`)).toContain(
    `ExecStart=/bin/sh "${box.home}/a b'c\\"d%%h$$HOME&<;é/heartbeats/${name}.sh"`,
  )
  if (existsSync("/usr/bin/systemd-analyze")) {
    const files = readdirSync(units).map((file) => join(units, file))
    const verified = box.exec("systemd-analyze", ["verify", "--man=no", ...files])
    expect([verified.status, verified.stderr.includes(name)]).toEqual([0, false])
  }

  expect(json(...install, "--yes", "--via", "cron").scheduler).toBe("cron")
  expect(home("calls")).toMatch(/disable --now .*\n$/)
  expect(readdirSync(units)).toEqual([])
})

it("installs and removes a launchd agent", () => {
  const { box, json, home } = setUp(["launchctl", "systemctl", "crontab"])
  json("connect", "Ship", "--heartbeat", "yes")
  const { name } = json(...install).heartbeat
  expect(home(`Library/LaunchAgents/${name}.plist`)).toContain(
    `a b'c"d%h$HOME&#38;&#60;;é/heartbeats/${name}.sh</string>`,
  )
  expect(home("calls")).toMatch(/bootstrap gui\/\d+ .*\.plist\n$/)
  json("heartbeat", "uninstall")
  expect(home("calls")).toMatch(/bootout gui\/\d+\/loopx-ship-\w+\n$/)
  expect(readdirSync(join(box.home, "Library/LaunchAgents"))).toEqual([])
})

it("prints a prompt whose commands run as they stand", () => {
  const { box, json } = setUp()
  json("todo", "add", "Write")
  const { prompt } = json("heartbeat-prompt")
  const values: Record<string, string> = {}
  const commands = prompt.match(/(?<=[Rr]un:\s+)(?:cd|loopx) .*/g)
  expect(commands).toHaveLength(5)
  for (const command of commands) {
    const line = command.replace(/TURN_ID|TOKEN/, (name: string) => values[name])
    const { status, stdout } = box.exec("sh", ["-c", line], { cwd: odd })
    expect(status, line).toBe(0)
    const answer = line.endsWith("json") ? JSON.parse(stdout) : {}
    Object.assign(values, { TURN_ID: answer.turn?.turn_id, TOKEN: answer.scheduler_hint?.reset_token })
  }
  expect(json("heartbeat", "status").state).toBe("first_tick_verified")
})

it("keeps the account that the shell had chosen for the host", () => {
  const { box } = setUp()
  const env = { CLAUDE_CONFIG_DIR: "/accounts/claude", CODEX_HOME: "/accounts/codex" }
  const { files } = box.json([...install, "--via", "cron", "--yes", "--dry-run"], { env, cwd: odd })
  for (const [name, folder] of Object.entries(env)) expect(Object.values(files).join()).toContain(`${name}=${folder}`)
})
