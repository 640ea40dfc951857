/** Where a machine's states and transitions go. It is a module of its own, loaded with the first diagram. */
import { Graph, layout } from "@dagrejs/dagre"
import type { Diagram } from "../../src/http/bodies.ts"

interface Point {
  readonly x: number
  readonly y: number
}

export interface Layout {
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

export const arrange = (machine: Diagram): Layout => {
  const graph = new Graph()
  graph.setGraph({ rankdir: "TB", nodesep: 18, ranksep: 40, edgesep: 10, marginx: 12, marginy: 12 })
  for (const { name } of machine.states) graph.setNode(name, { width: name.length * 6.6 + 24, height: 28 })
  for (const { from, to } of machine.edges) graph.setEdge(from, to, {})
  layout(graph)
  const { width = 0, height = 0 } = graph.graph()
  return {
    width,
    height,
    states: machine.states.map((state) => ({ ...graph.node(state.name), ...state })),
    edges: machine.edges.map((edge) => ({ ...edge, path: curve(graph.edge(edge.from, edge.to).points) })),
  }
}
