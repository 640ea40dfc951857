import command from "../commands/todo.ts"
import { startOnly } from "./only.ts"

startOnly(command)
