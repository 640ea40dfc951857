/** The journal as lines of JSON: out of a store, and into one. Also the way in for the Python LoopX's goals. */
export { exportTo, importFrom, verify, type Imported } from "../store/Backup.ts"
export type { Extent } from "../store/Journal.ts"
export { importPython, type PythonFolders, type PythonImported } from "../services/python/Python.ts"
