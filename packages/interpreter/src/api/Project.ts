/** A project on disk, as layers: its store, and the workspace and shell in which its turns run. */
export {
  layer,
  layerStore,
  layerWorkspace,
  locate,
  withStoreRescue,
  type Location,
  type Options,
  type Platform,
} from "../services/Project.ts"
