/** Where a machine's states and transitions go. It is a module of its own, loaded with the first diagram. */
import { Graph, layout } from "@dagrejs/dagre"
import type { Diagram } from "../../src/http/bodies.ts"

interface Point {
  readonly x: number
  readonly y: number
}

const margin = 10

export interface Layout {
  readonly left: number
  readonly top: number
  readonly width: number
  readonly height: number
  readonly states: ReadonlyArray<
    Diagram["states"][number] & Point & { readonly width: number; readonly height: number }
  >
  readonly edges: ReadonlyArray<Diagram["edges"][number] & { readonly path: string }>
}

/** From the first point to the last, rounding the corners between. */
const curve = (points: ReadonlyArray<Point>): string =>
  points
    .map(({ x, y }, index) => {
      const next = points[index + 1]
      if (index === 0 || next === undefined) return index === 0 ? `M${x},${y}` : ""
      return index === points.length - 2
        ? `Q${x},${y} ${next.x},${next.y}`
        : `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`
    })
    .join("")

const arrangeAlong = (machine: Diagram, rankdir: "TB" | "LR"): Layout => {
  const graph = new Graph()
  graph.setGraph({ rankdir, nodesep: 16, ranksep: 40, edgesep: 10 })
  for (const { name } of machine.states) graph.setNode(name, { width: name.length * 6.6 + 24, height: 28 })
  for (const { from, to } of machine.edges) graph.setEdge(from, to, {})
  layout(graph)
  const states: Layout["states"] = machine.states.map((state) => ({ ...graph.node(state.name), ...state }))
  const routeOf = ({ from, to }: Diagram["edges"][number]): ReadonlyArray<Point> => graph.edge(from, to).points
  // The size that dagre reports leaves out the transitions that swing wide of every state.
  const bends = machine.edges.flatMap(routeOf)
  const xs = [...bends.map(({ x }) => x), ...states.flatMap(({ x, width }) => [x - width / 2, x + width / 2])]
  const ys = [...bends.map(({ y }) => y), ...states.flatMap(({ y, height }) => [y - height / 2, y + height / 2])]
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin]
  return {
    left,
    top,
    width: Math.max(...xs) + margin - left,
    height: Math.max(...ys) + margin - top,
    states,
    edges: machine.edges.map((edge) => ({ ...edge, path: curve(routeOf(edge)) })),
  }
}

/** Downwards, unless that is too wide for the room and sideways is narrower. */
export const arrange = (machine: Diagram, room: number): Layout => {
  const down = arrangeAlong(machine, "TB")
  if (down.width <= room) return down
  const across = arrangeAlong(machine, "LR")
  return across.width < down.width ? across : down
}
