import command from "../commands/status.ts"
import { startOnly } from "./only.ts"

startOnly(command)
