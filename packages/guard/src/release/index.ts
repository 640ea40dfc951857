/** The release gate: whether an npm package's version may be published, and whether it then was. */
export {
  check,
  type CheckOptions,
  type Needs,
  type Target,
  type Types,
  type Verdict,
  verify,
  type VerifyOptions,
} from "./gate.ts"
export { type Listing, machine, type TagPlace } from "./machine.ts"
export type { Manifest } from "./manifest.ts"
export { type Package, Sources } from "./Sources.ts"
