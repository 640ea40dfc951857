import { execFileSync } from "node:child_process"
import { it } from "vitest"
import { sandbox } from "../support/cli.ts"
import { copyCheckout } from "../support/packing.ts"
import { installAndUse } from "../support/pi.ts"

const npmSetting = (name: string) =>
  execFileSync("npm", ["config", "get", name], { encoding: "utf8", stdio: "pipe" }).trim()

it("the plugin works after pi install from a git URL", { timeout: 700_000 }, async () => {
  const repository = sandbox()
  copyCheckout(repository)
  repository.git("tag", "v1")
  await installAndUse("git:https://localhost/team/loopx@v1", {
    // pi takes a file: URL for a folder, so git is told to read this address from the local repository.
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.file://${repository.dir}.insteadOf`,
    GIT_CONFIG_VALUE_0: "https://localhost/team/loopx",
    GIT_ALLOW_PROTOCOL: "file",
    // The clone builds itself, with tools from the developer's registry and cache.
    npm_config_registry: npmSetting("registry"),
    npm_config_cache: npmSetting("cache"),
    npm_config_prefer_offline: "true",
    npm_config_update_notifier: "false",
  })
})
