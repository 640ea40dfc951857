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
    projects: [
      {
        extends: true,
        test: { name: "default", include: ["packages/*/test/**/*.test.ts", "tests/**/*.test.ts"], exclude: [hosts] },
      },
      { extends: true, test: { name: "hosts", include: [hosts] } },
    ],
  },
})
