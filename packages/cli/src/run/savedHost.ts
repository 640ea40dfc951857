/** The host flags, as a goal saves them. */
import { resolve } from "node:path"
import type { Goal } from "@loopx/interpreter"
import { type HostOptions, hostNameOf, hostNames, wantsSandbox } from "../hosts/index.ts"

export const toSaved = (options: HostOptions): Goal["host"] => {
  const { command, model, hostArgs, fullAccess } = options
  const name = hostNameOf(options)
  return (
    name && {
      name,
      command,
      model,
      args: hostArgs?.length ? hostArgs : undefined,
      full_access: fullAccess || undefined,
      sandbox: wantsSandbox(options)
        ? {
            allow: options.sandboxAllow,
            write: options.sandboxWrite?.map((path) => (path.startsWith("~") ? path : resolve(path))),
          }
        : undefined,
    }
  )
}

const withSandbox = (given: HostOptions, saved: Goal["host"]): HostOptions => {
  if (saved?.sandbox === undefined || given.sandbox === false) return given
  const { allow = [], write = [] } = saved.sandbox
  return {
    ...given,
    sandbox: true,
    sandboxAllow: [...new Set([...allow, ...(given.sandboxAllow ?? [])])],
    sandboxWrite: [...new Set([...write, ...(given.sandboxWrite ?? [])])],
  }
}

/** The flags, with the goal's host for what they leave out. Another host takes over only the sandbox. */
export const withSaved = (flags: HostOptions, saved: Goal["host"]): HostOptions => {
  const given = withSandbox(flags, saved)
  if (saved === undefined || (hostNameOf(given) ?? saved.name) !== saved.name) return given
  return {
    ...given,
    host: hostNames.find((name) => name === saved.name),
    command: given.command ?? saved.command,
    model: given.model ?? saved.model,
    hostArgs: given.hostArgs?.length ? given.hostArgs : (saved.args ?? []),
    fullAccess: given.fullAccess === true || saved.full_access === true,
  }
}
