import { join } from "node:path"
import { defineConfig } from "vitest/config"

const conditions = ["@loopx/source"]
// Tests under tests/hosts need programs that the default install leaves out: other agents and a browser.
const hosts = "tests/hosts/**/*.test.ts"

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    setupFiles: ["tests/support/setup.ts"],
    env: { TZ: "UTC", NODE_COMPILE_CACHE: join(import.meta.dirname, "node_modules/.cache/node") },
    execArgv: ["--disable-warning=ExperimentalWarning"],
    projects: [
      {
        extends: true,
        test: {
          name: "default",
          include: ["packages/*/test/**/*.test.ts", "tests/**/*.test.ts"],
          exclude: [hosts],
          // Loading Effect and loopx takes longer than most files' tests do, so a worker loads them once.
          isolate: false,
          // Node runs the sources as they are, with no transform, and keeps what it compiled.
          experimental: { viteModuleRunner: false, nodeLoader: false },
        },
      },
      { extends: true, test: { name: "hosts", include: [hosts] } },
    ],
  },
})
