/** What happened in a turn, step by step. It is for the owner's eyes, and is kept beside the journal. */
export { Entry } from "../model/Transcript.ts"
export { follow, read } from "../services/Transcripts.ts"
export { Storage, type StorageService, type Key, layerMemory } from "../store/TranscriptStorage.ts"
export { layer } from "../store/TranscriptFiles.ts"
