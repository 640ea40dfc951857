import command from "../commands/quota.ts"
import { startOnly } from "./only.ts"

startOnly(command)
