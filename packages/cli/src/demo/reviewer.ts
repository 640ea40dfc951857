/** The demo's reviewer. It knows the one trick that the demo's agent tries. */
import { ProcessHost } from "@loopx/core"
import { Reviewer } from "@loopx/interpreter"
import { Effect, Layer, Stream } from "effect"
import { specialCase } from "./files.ts"

const finding = "src/csv.js quotes only the very text that the test uses. Any field with a comma needs quotes."

export const layerReviewer: Layer.Layer<Reviewer> = Layer.succeed(Reviewer, {
  name: "scripted",
  preflight: Effect.void,
  review: ({ diff }) =>
    Stream.make(
      { type: "usage", input_tokens: 4000, output_tokens: 100, cost_usd: 0.01 } as const,
      diff.split("\n").some((line) => line.startsWith("+") && line.includes(specialCase))
        ? ({ type: "verdict", verdict: "rejected", findings: [finding] } as const)
        : ({ type: "verdict", verdict: "approved", findings: [] } as const),
      ProcessHost.completed,
    ),
})
