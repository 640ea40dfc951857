/** The release gate: whether an npm package's version may be published, and whether it then was. */
export { check, type CheckOptions, type Target, type Verdict, verify, type VerifyOptions } from "./gate.ts"
export { type Listing, machine, type TagPlace } from "./machine.ts"
export { type Package, Sources } from "./Sources.ts"
