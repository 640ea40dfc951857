/** The host flags, as a goal saves them. */
import type { Goal } from "@loopx/interpreter"
import { type HostOptions, hostNames } from "../hosts/index.ts"

export const nameIn = ({ host, command }: HostOptions): HostOptions["host"] =>
  host ?? (command === undefined ? undefined : "exec")

export const toSaved = (options: HostOptions): Goal["host"] => {
  const { command, model, hostArgs, fullAccess } = options
  const name = nameIn(options)
  return (
    name && {
      name,
      command,
      model,
      args: hostArgs?.length ? hostArgs : undefined,
      full_access: fullAccess || undefined,
    }
  )
}

/** The flags, with the goal's host for what they leave out. Another host takes over nothing from the saved one. */
export const withSaved = (given: HostOptions, saved: Goal["host"]): HostOptions => {
  if (saved === undefined || (nameIn(given) ?? saved.name) !== saved.name) return given
  return {
    ...given,
    host: hostNames.find((name) => name === saved.name),
    command: given.command ?? saved.command,
    model: given.model ?? saved.model,
    hostArgs: given.hostArgs?.length ? given.hostArgs : (saved.args ?? []),
    fullAccess: given.fullAccess === true || saved.full_access === true,
  }
}
