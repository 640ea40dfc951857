export * as PiHost from "./PiHost.ts"
