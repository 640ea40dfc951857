/** The services that every command gets: files, paths, processes, standard streams and the terminal. */
import * as NodeServices from "@effect/platform-node/NodeServices"
import { Layer } from "effect"
import { layerStdio } from "./stdio.ts"

export type Platform = NodeServices.NodeServices

export const platform: Layer.Layer<Platform> = Layer.merge(NodeServices.layer, layerStdio)
