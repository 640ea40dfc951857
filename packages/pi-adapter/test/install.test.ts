// The install from a git URL needs the registry, and is in tests/hosts.
import { join } from "node:path"
import { it } from "vitest"
import { sandbox } from "../../../tests/support/cli.ts"
import { manifests, pack, tarballName } from "../../../tests/support/packing.ts"
import { installAndUse, pluginFolder } from "../../../tests/support/pi.ts"

it("the plugin works after pi install from a folder", () => installAndUse(pluginFolder))

it("the plugin works after pi install from its tarball alone, with no registry", async () => {
  const box = sandbox()
  pack(box)
  const tarball = join(box.dir, "dist", tarballName(manifests.find(({ name }) => name === "@loopx/pi-adapter")))
  await installAndUse(`npm:@loopx/pi-adapter@file:${tarball}`, { npm_config_offline: "true" })
})
