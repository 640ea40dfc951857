/** The pi plugin. It is bundled with all that it needs, so that pi installs it without any dependency. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import guard from "./guard.ts"

export default (pi: ExtensionAPI): void => guard(pi)
