// Real agent programs in a scratch home, with a clean environment, a dummy key and the scripted model.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import { writeFiles } from "./files.ts"
import { type Script, startModel, usagePerReply } from "./model.ts"

const root = resolve(import.meta.dirname, "../..")

export type Agent = "pi" | "claude" | "codex" | "gemini" | "opencode"

/** Dollars per million tokens of the scripted model of pi and OpenCode, and what they make of one reply. */
const prices = { input: 1000, output: 2000, cacheRead: 500, cacheWrite: 0 }
const { input, cached, output } = usagePerReply
export const piCostPerReply =
  ((input - cached) * prices.input + cached * prices.cacheRead + output * prices.output) / 1e6

/** Codex's default models reach every tool through a script. */
export const codexScript = (input: string) => ({ name: "exec", input })

/** A call of the agent's shell tool. */
export const shellCall = (agent: Agent, command: string) =>
  ({
    pi: { name: "bash", args: { command } },
    claude: { name: "Bash", args: { command } },
    codex: codexScript(`text((await tools.exec_command(${JSON.stringify({ cmd: command, login: false })})).output)`),
    gemini: { name: "run_shell_command", args: { command } },
    opencode: { name: "bash", args: { command, description: "Run it" } },
  })[agent]

/** Each agent's files, relative to its home, and its variables. Retries are off, so that failures show at once. */
const setUp = (origin: string) => ({
  pi: {
    files: {
      ".pi/agent/models.json": {
        providers: {
          mock: {
            baseUrl: `${origin}/v1`,
            api: "openai-completions",
            apiKey: "dummy",
            models: [{ id: "m", cost: prices }],
          },
        },
      },
      ".pi/agent/settings.json": { defaultProvider: "mock", defaultModel: "m", retry: { enabled: false } },
    },
    env: { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" },
  },
  claude: {
    files: {},
    env: {
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_TELEMETRY: "1",
    },
  },
  codex: {
    files: {
      // The scratch folder lies in /tmp, so the sandbox is only put to the test when /tmp is closed.
      ".codex/config.toml": `model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "${origin}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`,
    },
    env: { MOCK_KEY: "dummy" },
  },
  gemini: {
    files: {
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      },
    },
    env: { GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: "dummy", GEMINI_CLI_TRUST_WORKSPACE: "true" },
  },
  opencode: {
    files: {
      ".config/opencode/opencode.json": {
        model: "mock/m",
        enabled_providers: ["mock"],
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${origin}/v1`, apiKey: "dummy" },
            models: { m: { cost: { input: prices.input, output: prices.output, cache_read: prices.cacheRead } } },
          },
        },
        // Naming the session would take one of the script's replies.
        agent: { title: { disable: true } },
        autoupdate: false,
        share: "disabled",
      },
    },
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      // It installs its plugin library in the background otherwise.
      npm_config_offline: "true",
    },
  },
})

/**
 * Sets an agent up for the current test and removes it afterwards. `env` is a whole environment, with the agent on its
 * PATH; `cwd` is an empty project. All but pi are there only under `npm run test:hosts`.
 */
export const agentRig = async (agent: Agent, script: Script) => {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "loopx-agent-")))
  const [home, cwd, tmp] = ["home", "project", "tmp"].map((name) => join(dir, name))
  for (const folder of [home, cwd, tmp]) mkdirSync(folder)
  const model = await startModel(script)
  onTestFinished(() => {
    model.close()
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
  })
  const { files, env: own } = setUp(model.origin)[agent]
  writeFiles(home, files)
  const programs = join(root, agent === "pi" ? "" : "tests/hosts", "node_modules/.bin")
  const PATH = [programs, dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter)
  // pi and loopx keep compiled code in the temporary folder, and compiling takes longer than most tests do.
  const TMPDIR = agent === "pi" ? tmpdir() : tmp
  const env: Record<string, string> = {
    PATH,
    HOME: home,
    TMPDIR,
    LOOPX_HOME: join(dir, "state"),
    LOOPX_KEEP_AWAKE: "0",
    ...own,
  }

  /** Runs a program in the project to its end. */
  const exec = async (
    command: string,
    args: Array<string>,
    options: { stdin?: string; env?: object; timeout?: number } = {},
  ) => {
    const child = spawn(command, args, { cwd, env: { ...env, ...options.env }, timeout: options.timeout ?? 100_000 })
    child.stdin.on("error", () => {}).end(options.stdin)
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")])
    return { code: code as number | null, stdout, stderr }
  }
  return { dir, home, cwd, env, requests: model.requests, closeModel: model.close, exec }
}

export type AgentRig = Awaited<ReturnType<typeof agentRig>>
