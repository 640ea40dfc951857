// Compiles the libraries and bundles the CLI.
import { execFileSync } from "node:child_process"
import { mkdirSync } from "node:fs"

execFileSync("tsc", ["-b", "packages/pi-adapter"], { stdio: "inherit" })
mkdirSync("packages/cli/dist", { recursive: true })
