/** The services that every command gets: files, paths, processes, standard streams and the terminal. */
import * as NodeServices from "@effect/platform-node/NodeServices"
import type { Layer } from "effect"

export type Platform = NodeServices.NodeServices

export const platform: Layer.Layer<Platform> = NodeServices.layer
