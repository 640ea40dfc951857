import type { VNode } from "preact"

const ring = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0Z"

const paths = {
  check: "m3.5 8.5 3 3 6-7",
  cross: "m4 4 8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  chevron: "m6 4 4 4-4 4",
  end: "m4.5 4 4 4-4 4M11.5 4v8",
  stop: "M4 4h8v8H4Z",
  comment: "M2.5 3h11v8H7l-3 2.5V11H2.5Z",
  merge: "M4.5 2.5v11M4.5 4c0 3.5 2.5 4.5 7 4.5M9.5 6l2.5 2.5L9.5 11",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.2v9.6L12.5 8Z",
  done: `${ring}M5.5 8.2l1.8 1.8 3.2-3.8`,
  clock: `${ring}M8 4.8V8l2 1.4`,
  alert: `${ring}M8 5v3.4M8 10.9v.1`,
  theme: `${ring}M8 2v12M8 5.5l3-2.5M8 9l5-4M8 12.5 14 7.6`,
  shield: "M8 2 3 3.8v4c0 3 2 5.1 5 6.2 3-1.1 5-3.2 5-6.2v-4Z",
  undo: "M5.5 3 2.5 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7",
  grid: "M2.5 2.5h4v4h-4ZM9.5 2.5h4v4h-4ZM2.5 9.5h4v4h-4ZM9.5 9.5h4v4h-4Z",
  gauge: "M3 12.5a6 6 0 1 1 10 0M8 9.5 10.5 6",
  copy: "M6 6h7.5v7.5H6ZM10 3.5v-1H2.5V10h1",
}

export type IconName = keyof typeof paths

export const Icon = ({ name }: { readonly name: IconName }): VNode => (
  <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
)
