/** The end of a goal's journey: its summary, merging it or opening a pull request, and clearing up. */
export { merge, type Merged, type Opened, type Options, type Route, type Tidied } from "../services/Landing.ts"
export { prune, type Pruned, type PruneOptions } from "../services/Pruning.ts"
export { Summary, summary, type Delivered } from "../views/LandingSummary.ts"
export { markdown, plainText, pullRequest } from "../views/LandingText.ts"
