/**
 * A heartbeat in each scheduler's language. Every scheduler only starts one shell script, so the project's path and the
 * agent's arguments are quoted once, for the shell, and the script's own path is all that each format has to escape.
 */
import { Text } from "@loopx/core"

export interface Job {
  readonly name: string
  readonly goalId: string
  readonly script: string
  readonly minutes: number
}

export interface Work {
  readonly cwd: string
  readonly log: string
  readonly env: Readonly<Record<string, string | undefined>>
  /** Exits with 3 when a run would be pointless. */
  readonly tick: ReadonlyArray<string>
  readonly run: ReadonlyArray<string>
}

const quote = Text.shellQuote
const line = (words: ReadonlyArray<string>): string => words.map(quote).join(" ")

export const script = ({ cwd, log, env, tick, run }: Work): string => `#!/bin/sh
# Written by \`loopx heartbeat install\`, and removed by \`loopx heartbeat uninstall\`.
${Object.entries(env)
  .flatMap(([name, value]) => (value ? [`export ${name}=${quote(value)}`] : []))
  .join("\n")}
log=${quote(log)}
[ -f "$log" ] && [ $(wc -c <"$log") -gt 1000000 ] && mv -f "$log" "$log.old"
(umask 077; : >>"$log")
exec >>"$log" 2>&1 </dev/null
cd ${quote(cwd)} || exit 1
${line(tick)}
case $? in 0) ;; 3) exit 0 ;; *) exit 1 ;; esac
exec ${line(run)}
`

/** systemd expands % and $ even inside quotes. */
const systemdWord = (word: string): string => `"${word.replace(/[\\"]/g, "\\$&").replace(/[%$]/g, "$&$&")}"`

export const systemdService = ({ goalId, script }: Job): string => `[Unit]
Description=loopx heartbeat for ${goalId}

[Service]
Type=oneshot
ExecStart=/bin/sh ${systemdWord(script)}
`

export const systemdTimer = ({ goalId, minutes }: Job): string => `[Unit]
Description=loopx heartbeat for ${goalId}

[Timer]
OnActiveSec=10s
OnUnitInactiveSec=${minutes}min

[Install]
WantedBy=timers.target
`

const xml = (text: string): string => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)

export const launchdAgent = ({ name, script, minutes }: Job): string => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${name}</string>
  <key>ProgramArguments</key>
  <array><string>/bin/sh</string><string>${xml(script)}</string></array>
  <key>StartInterval</key><integer>${minutes * 60}</integer>
  <key>RunAtLoad</key><true/>
</dict>
</plist>
`

/** cron counts within the hour and the day, so only an interval that divides one of them is even. */
export const cronSchedule = (minutes: number): string | undefined => {
  if (minutes < 60) return 60 % minutes === 0 ? `*/${minutes} * * * *` : undefined
  if (minutes === 1440) return "0 0 * * *"
  return minutes % 60 === 0 && 1440 % minutes === 0 ? `0 */${minutes / 60} * * *` : undefined
}

export const cronTag = (name: string): string => ` # ${name}`

/** In a crontab, a bare % ends the command. */
export const cronLine = ({ name, script }: Job, schedule: string): string =>
  `${schedule} /bin/sh ${quote(script).replaceAll("%", "\\%")}${cronTag(name)}`
