/** Validated and wasted spend, stacked, over time. The pointer, a tap or the arrow keys read out one point. */
import type { VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { moment } from "../words.ts"

interface Point {
  readonly at: string
  readonly validated: number
  readonly wasted: number
  readonly running?: number | undefined
}

interface Props {
  readonly shape: "area" | "bars"
  readonly label: string
  readonly points: ReadonlyArray<Point>
  readonly cap: number | null
  readonly format: (amount: number) => string
  readonly when: (instant: string) => string
}

const [left, right, top, bottom] = [52, 4, 22, 26]
const settledOf = (point: Point): number => point.validated + point.wasted
export const totalOf = (point: Omit<Point, "at">): number => point.validated + point.wasted + (point.running ?? 0)

/** Round values from zero up to the first that is at least `most`. */
const ticksUpTo = (most: number): ReadonlyArray<number> => {
  const magnitude = 10 ** Math.floor(Math.log10(most / 5))
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => size * 5 >= most) ?? most
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step)
}

export const Chart = ({ shape, label, points, cap, format, when }: Props): VNode => {
  const frame = useRef<HTMLDivElement>(null)
  const [width, setWidth] = useState(600)
  const [picked, setPicked] = useState<number>()
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width || 600))
    if (frame.current) observer.observe(frame.current)
    return () => observer.disconnect()
  }, [])

  const height = shape === "area" ? 240 : 170
  const peak = Math.max(...points.map(totalOf))
  // A cap far above the spend would flatten it to nothing, so such a cap is only named.
  const capFits = cap !== null && cap <= peak * 12
  const ticks = ticksUpTo(Math.max(peak, capFits ? cap : 0, 0.05))
  const y = (amount: number): number => top + (height - top - bottom) * (1 - amount / (ticks.at(-1) ?? 1))
  const band = (width - left - right) / points.length
  const x = (index: number): number => left + band * index
  const last = points.length - 1
  const pick = (index: number): void => setPicked(Math.max(0, Math.min(last, index)))
  const pickAt = ({ clientX, currentTarget }: PointerEvent & { readonly currentTarget: Element }): void =>
    pick(Math.floor((clientX - currentTarget.getBoundingClientRect().left - left) / band))
  const shown = points[picked ?? last]
  const labelEvery = Math.ceil(110 / band)

  const outline = (level: (point: Point) => number): string =>
    `M${left},${y(0)}${points.map((point, index) => `V${y(level(point))}H${x(index + 1)}`).join("")}`
  const bars = (level: (point: Point) => number): string =>
    points.map((point, index) => `M${x(index + 0.15)},${y(0)}V${y(level(point))}h${band * 0.7}V${y(0)}Z`).join("")
  const draw = (level: (point: Point) => number): string =>
    shape === "area" ? `${outline(level)}V${y(0)}Z` : bars(level)

  return (
    <div
      ref={frame}
      class="card chart"
      role="group"
      aria-label={`${label}. The arrow keys read out each point.`}
      tabIndex={0}
      onKeyDown={({ key }) => {
        if (key === "ArrowLeft" || key === "ArrowRight")
          pick(picked === undefined ? last : picked + (key === "ArrowLeft" ? -1 : 1))
      }}
      onBlur={() => setPicked(undefined)}
      onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPicked(undefined)}
    >
      <svg
        class={shape}
        viewBox={`0 0 ${width} ${height}`}
        height={height}
        aria-hidden="true"
        onPointerDown={pickAt}
        onPointerMove={pickAt}
      >
        {ticks.map((tick) => (
          <g>
            <path class="grid" d={`M${left},${y(tick)}H${width - right}`} />
            <text x={left - 8} y={y(tick) + 4} text-anchor="end">
              {ticks.every(Number.isInteger) ? format(tick).replace(/\.00$/, "") : format(tick)}
            </text>
          </g>
        ))}
        <path class="under-way" d={draw(totalOf)} />
        <path class="wasted" d={draw(settledOf)} />
        <path class="validated" d={draw((point) => point.validated)} />
        {shape === "area" && <path class="level" d={outline((point) => point.validated)} />}
        {capFits && <path class="cap" d={`M${left},${y(cap)}H${width - right}`} />}
        {cap !== null && (
          <text class="cap-label" x={left} y={(capFits ? y(cap) : top) - 7}>
            Cap {format(cap)}
            {capFits ? "" : ", far above"}
          </text>
        )}
        {points.map(
          (point, index) =>
            (last - index) % labelEvery === 0 &&
            index * band > 10 && (
              <text x={x(index + 1)} y={height - 6} text-anchor={index === last ? "end" : "middle"}>
                {index === last ? "now" : when(point.at)}
              </text>
            ),
        )}
        {picked !== undefined && (
          <rect class="cursor" x={x(picked)} y={top} width={band} height={height - top - bottom} />
        )}
      </svg>
      <p class="readout" aria-live={picked === undefined ? "off" : "polite"}>
        {shown && `${moment(shown.at)}: ${format(shown.validated)} validated, ${format(shown.wasted)} wasted`}
        {shown?.running ? `, ${format(shown.running)} running` : ""}
      </p>
    </div>
  )
}
