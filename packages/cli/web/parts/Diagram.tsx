/** A machine, drawn from its rule table, with the current state lit and the ways out of it drawn darker. */
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import type { Diagram as Machine } from "../../src/http/bodies.ts"
import { spaced } from "../words.ts"
import type { Layout } from "./layout.ts"

interface Props {
  readonly machine: Machine
  readonly current: string | null
  /** The rule that led to the current state. */
  readonly rule: string | null
}

export const Diagram = ({ machine, current, rule }: Props): VNode => {
  const frame = useRef<HTMLDivElement>(null)
  const [layout, setLayout] = useState<Layout>()
  useEffect(
    () =>
      void import("./layout.ts").then(({ arrange }) => setLayout(arrange(machine, frame.current?.clientWidth ?? 0))),
    [machine],
  )
  useEffect(() => {
    const lit = layout?.states.find(({ name }) => name === current)
    const box = frame.current
    if (layout && lit && box)
      box.scrollLeft = ((lit.x - layout.left) / layout.width) * box.scrollWidth - box.clientWidth / 2
  }, [layout, current])
  if (layout === undefined) return <div ref={frame} class="diagram" aria-busy="true" />
  const kindOf = (edge: Layout["edges"][number]): string =>
    edge.to === current && rule !== null && edge.rules.includes(rule)
      ? "taken"
      : edge.from === current
        ? "exit"
        : "other"
  const label = `The ${machine.name} machine${current === null ? "" : `, in the state ${spaced(current)}`}`
  return (
    <div ref={frame} class="diagram" tabIndex={0} role="img" aria-label={label}>
      <svg
        viewBox={`${layout.left} ${layout.top} ${layout.width} ${layout.height}`}
        style={{ maxWidth: `${layout.width}px`, minWidth: `${layout.width * 0.75}px` }}
      >
        {["other", "exit", "taken"].map((kind) => (
          <g class={kind}>
            <marker
              id={kind}
              viewBox="0 0 8 8"
              refX={8}
              refY={4}
              markerWidth={7}
              markerHeight={7}
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0,0.5 8,4 0,7.5Z" />
            </marker>
            {layout.edges
              .filter((edge) => kindOf(edge) === kind)
              .map((edge) => (
                <path class="edge" d={edge.path} marker-end={`url(#${kind})`}>
                  <title>{edge.rules.join(", ")}</title>
                </path>
              ))}
          </g>
        ))}
        {layout.states.map(({ name, meaning, x, y, width, height }) => (
          <g class={name === current ? "state current" : "state"} transform={`translate(${x},${y})`}>
            <title>{meaning}</title>
            <rect x={-width / 2} y={-height / 2} width={width} height={height} rx={7} />
            <text y={4} text-anchor="middle">
              {spaced(name)}
            </text>
          </g>
        ))}
      </svg>
    </div>
  )
}
