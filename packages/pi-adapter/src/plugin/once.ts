import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"

/**
 * An extension that stands back if pi has loaded another copy of it already: `loopx run` brings its own guard, and a
 * user may have installed the plugin as well. pi's event bus is synchronous, and forgets listeners on a reload.
 */
export const once =
  (name: string, extension: (pi: ExtensionAPI) => void) =>
  (pi: ExtensionAPI): void => {
    const channel = `${name}:roll-call`
    const answers: Array<unknown> = []
    pi.events.emit(channel, answers)
    if (answers.length > 0) return
    pi.events.on(channel, (roll) => Array.isArray(roll) && roll.push(name))
    extension(pi)
  }
