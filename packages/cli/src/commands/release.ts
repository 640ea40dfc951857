import { Fault, Refused } from "@loopx/core"
import * as Release from "@loopx/guard/release"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { command, group, optional, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"

const target = {
  dir: Flag.String("dir").pipe(
    Flag.withMetavar("DIR"),
    Flag.withDescription("The package's folder (default: this one)"),
    Flag.withDefault("."),
  ),
  registry: optional(
    Flag.String("registry").pipe(
      Flag.withMetavar("URL"),
      Flag.filter(
        (address) => /^https?:\/\//.test(address) && URL.canParse(address),
        () => "an http or https address",
      ),
    ),
    "The registry to ask (default: the one that `npm publish` would use)",
  ),
}

const conclude = Effect.fnUntraced(function* ({ decision, hint, ...verdict }: Release.Verdict) {
  for (const warning of verdict.warnings) yield* Output.note(`Warning: ${warning}`)
  if (decision === "allow" || decision === "confirm") return verdict
  const error = { code: verdict.rule.replaceAll("-", "_"), problem: `${verdict.name}: ${verdict.reason}`, hint }
  return yield* decision === "unknown" ? new Fault(error) : new Refused(error)
})

const text = ({ name, reason }: { readonly name: string; readonly reason: string }): string => `${name}: ${reason}`

const check = command("check", {
  description: "Decide whether a package's version may be published. Exits with 3 when it may not.",
  examples: ["loopx release check", "loopx release check --expected v1.4.0 --require-tag"],
  flags: {
    expected: optional(
      Flag.String("expected").pipe(Flag.withMetavar("VERSION")),
      "The version or tag being released. It must match package.json and have a git tag",
    ),
    requireTag: toggle("require-tag", "Demand the version's tag on this very commit"),
    ...target,
  },
  run: (options) => Release.check(options).pipe(Effect.flatMap(conclude), Effect.provide(Release.Sources.layer)),
  text,
})

const verify = command("verify", {
  description: "Confirm that the registry lists a package's version. Exits with 3 when it does not.",
  examples: ["loopx release verify --wait 120"],
  flags: {
    wait: optional(
      Flag.Int("wait").pipe(
        Flag.withMetavar("SECONDS"),
        Flag.filter(
          (seconds) => seconds >= 0,
          () => "zero or more seconds",
        ),
        Flag.map((seconds) => seconds * 1000),
      ),
      "Keep asking for this long",
    ),
    ...target,
  },
  run: (options) => Release.verify(options).pipe(Effect.flatMap(conclude), Effect.provide(Release.Sources.layer)),
  text,
})

export default group("release", "Gate the publishing of an npm package.", [check, verify])
