/** What happened in a turn, step by step. It is for the owner's eyes, and is kept beside the journal. */
export { Entry } from "../model/Transcript.ts"
export { follow, read } from "../services/Transcripts.ts"
export { Storage, type StorageService, type Place, layerMemory } from "../store/TranscriptStorage.ts"
export { layer as layerFiles } from "../store/TranscriptFiles.ts"
