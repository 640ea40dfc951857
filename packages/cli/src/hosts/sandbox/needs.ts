/** What each host needs in the sandbox, and what nothing in it may read. */
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { programs, userFolder } from "../programs.ts"

export interface Needs {
  /** Its settings, sign-in and sessions. Only this host sees them, and it may write them. */
  readonly folders: ReadonlyArray<string>
  readonly files: ReadonlyArray<string>
  /** Where its models and their sign-in are. */
  readonly addresses: ReadonlyArray<string>
}

const anthropic = ["api.anthropic.com", "platform.claude.com", "console.anthropic.com"]
const openAi = ["api.openai.com", "auth.openai.com", "chatgpt.com"]
const google = ["generativelanguage", "cloudcode-pa", "oauth2", "www"].map((name) => `${name}.googleapis.com`)
const anyProvider = [...anthropic, ...openAi, ...google, "openrouter.ai", "*.githubcopilot.com"]

const addressOf = (text: string | undefined): ReadonlyArray<string> => {
  const url = URL.parse(text ?? "")
  return url?.hostname ? [`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] : []
}

const namedBy = (...variables: ReadonlyArray<string>): ReadonlyArray<string> =>
  variables.flatMap((name) => addressOf(process.env[name]))

/** The providers that the user has added to a host's settings, in JSON or TOML. */
const namedIn = (...path: ReadonlyArray<string>): ReadonlyArray<string> => {
  try {
    const found = readFileSync(join(...path), "utf8").matchAll(/base_?url"?\s*[:=]\s*["']([^"']+)/gi)
    return [...found].flatMap(([, url]) => addressOf(url))
  } catch {
    return []
  }
}

/** By the host's name. Read once for a run, so that an agent cannot widen it by changing its settings. */
export const needsOfHosts = (): ReadonlyMap<string, Needs> => {
  const [claude, codex] = [programs.claude.userFolder(), programs.codex.userFolder()]
  const pi = process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi/agent")
  const openCode = join(userFolder("config"), "opencode")
  return new Map(
    Object.entries({
      claude: {
        folders: [claude],
        files: [join(homedir(), ".claude.json")],
        addresses: [...anthropic, ...namedBy("ANTHROPIC_BASE_URL"), ...namedIn(claude, "settings.json")],
      },
      codex: {
        folders: [codex],
        files: [],
        addresses: [...openAi, ...namedBy("OPENAI_BASE_URL"), ...namedIn(codex, "config.toml")],
      },
      gemini: {
        folders: [programs.gemini.userFolder()],
        files: [],
        addresses: [...google, ...namedBy("GOOGLE_GEMINI_BASE_URL")],
      },
      opencode: {
        folders: [openCode, join(userFolder("data"), "opencode"), join(userFolder("state"), "opencode")],
        files: [],
        addresses: [
          ...anyProvider,
          "opencode.ai",
          "models.dev",
          ...["json", "jsonc"].flatMap((ending) => namedIn(openCode, `opencode.${ending}`)),
        ],
      },
      pi: { folders: [pi], files: [], addresses: [...anyProvider, ...namedIn(pi, "models.json")] },
    }),
  )
}

/** The usual places of credentials, beside the hosts' own. */
export const credentials = (loopxHome: string): ReadonlyArray<string> => [
  ...[
    ".ssh .gnupg .aws .azure .kube .docker .oci .password-store .vault-token .terraform.d/credentials.tfrc.json",
    ".netrc .git-credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .gem/credentials .m2/settings.xml",
    ".cargo/credentials .cargo/credentials.toml .cache/huggingface/token .mozilla .bash_history .zsh_history",
  ]
    .flatMap((names) => names.split(" "))
    .map((name) => join(homedir(), name)),
  ..."gcloud gh glab-cli hub op rclone sops git/credentials github-copilot google-chrome chromium"
    .split(" ")
    .map((name) => join(userFolder("config"), name)),
  join(userFolder("data"), "keyrings"),
  join(loopxHome, "webhooks"),
]
