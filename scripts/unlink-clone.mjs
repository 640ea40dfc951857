// Makes `npm install --global GIT-URL` work. npm prepares its temporary clone with a second `npm install`, which
// inherits --global and so puts a link to that clone where the package is about to be unpacked. The clone is then
// deleted, and the install is left empty. This turns that one link back into a folder.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs"
import { basename, join } from "node:path"

const { npm_config_global, npm_config_global_prefix = "", npm_package_name = "" } = process.env
const clone = realpathSync(".")
const place = join(npm_config_global_prefix, "lib", "node_modules", npm_package_name)

const isNpmsClone = npm_config_global === "true" && basename(clone).startsWith("git-clone")
if (isNpmsClone && existsSync(place) && lstatSync(place).isSymbolicLink() && realpathSync(place) === clone) {
  unlinkSync(place)
  mkdirSync(place)
}
