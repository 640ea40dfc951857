/** Calls that are meant to be repeated, and how much of the allowance for that each one uses. */

/**
 * What a call says about itself: it sleeps for `sleepMs`, it polls a running job, it has a wait among its options, or
 * it is a step such as a scroll or a key press, whose effect shows elsewhere.
 */
export interface Waiting {
  readonly kind: "sleep" | "poll" | "maybe" | "step" | "no"
  readonly sleepMs: number
}

const pollingTool = /wait|sleep|poll|output|stdin|watch/i
/** A script that calls a polling tool, or a command that follows a job. */
const pollingCommand =
  /tools\W{1,2}\w{0,24}(?:[wW]ait|[sS]leep|[pP]oll|[oO]utput)|(?:^|[ -])(?:watch|wait)(?: (?!false)|$)|(?:tail|logs) (?:-f|--follow)/m
const waitOption = /(?:yield|wait|poll)(?:_\w{1,12}["']? ?[:=]|\()(?<!await\()/
const onlyMentions = /^(?:echo|printf|grep|rg|git) /
const stepping =
  /scroll|swipe|arrow|page.?(?:up|down)|(?<![a-z])press|key_?(?:press|event|down|board)|send.?keys|(?:^|[_ ])key\b/i
const sleepCommand = /\b[sS]leep[ (](?:-S\w{0,6} )?(\d{1,6}(?:\.\d{1,3})?)([mh]\b)?|setTimeout\(\w{1,12}, ?(\d{3,8})\)/

/** Much quicker than the pattern, on the many commands that do not. */
const mentionsSleep = (command: string): boolean => command.includes("leep") || command.includes("Timeout(")

const declaredSleep = (command: string): number => {
  const [, amount, unit, millis = 0] = (mentionsSleep(command) && sleepCommand.exec(command)) || []
  return amount === undefined ? Number(millis) : Number(amount) * (unit === "h" ? 3600 : unit === "m" ? 60 : 1) * 1000
}

const commandChars = 400

/** `action` is the start of a call that neither reads nor writes, else empty. */
export const readWaiting = (tool: string, command: string, action: string, hasWaitOption: boolean): Waiting => {
  const sleepMs = declaredSleep(command)
  if (sleepMs > 0) return { kind: "sleep", sleepMs }
  const head = command.slice(0, commandChars)
  const polls = (command.includes("_stdin(") || pollingCommand.test(head)) && !onlyMentions.test(command)
  if (polls || pollingTool.test(tool)) return { kind: "poll", sleepMs }
  return { kind: stepping.test(action) ? "step" : hasWaitOption || waitOption.test(head) ? "maybe" : "no", sleepMs }
}

export interface Ending {
  readonly at?: number | undefined
  readonly isError: boolean
  readonly output: string
}

const reportedTime = /^Wall time:? (\d{1,6}(?:\.\d{1,6})?) s/m

/** By the clock, else as the host reports it, else as the call declares it. */
const duration = (at: number, waiting: Waiting, result: Ending): number => {
  if (at > 0 && result.at !== undefined && result.at > at) return result.at - at
  const reported = waiting.kind === "no" ? undefined : reportedTime.exec(result.output.slice(0, 200))?.[1]
  return reported === undefined ? waiting.sleepMs : Number(reported) * 1000
}

/** From `least` milliseconds a call has waited. From `long` it uses no more of the allowance than `charge`. */
const terms = {
  poll: { least: 0, long: 900, charge: 0 },
  sleep: { least: 900, long: 2900, charge: 0 },
  maybe: { least: 900, long: 4500, charge: 1 / 24 },
  no: { least: 10_000, long: 0, charge: 1 / 24 },
}
/** Each poll costs tokens however short it is, so short ones are charged more than their time. */
const hurriedCharge = 1 / 6
const stepCharge = 1 / 8

const underWay = /\b(?:(?<!\d )pending|in.progress|queued|(?:still|is|status|state)\W{1,4}running)\b/i

/** Whether a call is a poll whose wait came before it: the agent let time pass, and is told that a job goes on. */
export const followsPause = (pauseMs: number, output: string): boolean =>
  pauseMs >= terms.no.least && output.length <= 2000 && underWay.test(output)

/** The share of the allowance that a call used, or 0 if it did not wait. */
export const waitShare = (
  { at, waiting }: { readonly at: number; readonly waiting: Waiting },
  result: Ending,
  allowanceMs: number,
): number => {
  if (waiting.kind === "step") return result.isError ? 0 : stepCharge
  const took = duration(at, waiting, result)
  const { least, long, charge } = terms[waiting.kind]
  // A slow failure is no wait unless the call set out to sleep, or is a watch that the host cut short.
  const meant = waiting.kind === "sleep" || (waiting.kind === "poll" && took >= 60_000)
  if (took < least || (result.isError && !meant) || allowanceMs === 0) return 0
  return Math.min(2, Math.max(took / allowanceMs, took >= long ? charge : hurriedCharge))
}
