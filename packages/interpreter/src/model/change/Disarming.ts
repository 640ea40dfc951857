/** Recognises the known ways to make a check pass without running what it ran. */
import { posix } from "node:path"
import { addedCode, codeOf, linesOf, without } from "./Lines.ts"
import { type FileChange, bareScriptsOf, scriptsOf } from "./Roles.ts"

/** A file's name, the checks that read it, and a line that disarms them. */
const settings: ReadonlyArray<readonly [RegExp, RegExp, RegExp]> = [
  [
    /^(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml)$/,
    /./,
    /^["']?(script-?shell["']?\s*[=: ](?!\s*["']?(\S*\/)?(ba|z|da)?sh["']?$)|node-?options.*(\s|=|["'])(-r|--require|--import|--test-(only|name-pattern|skip-pattern))\b)/i,
  ],
  [
    /^(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$/,
    /./,
    /^(addopts|["']-).*--(co|collect-?only|setup-(only|plan)|version|help)\b/,
  ],
  [
    /^(conftest|(site|user)customize|pytest|unittest)\.py$/,
    /./,
    /\bexitstatus = (0|.*\bOK)$|\b_?exit\((0|.*returncode=0)\)|^items(\.clear\(\)|\[:\] = \[\])|^del items\[:\]|\.outcome = ["']passed/,
  ],
  [/^(\.mocharc|package\.json)/, /./, /^["']?(dry-?run|pass-?on-?failing-?test-?suite)["']?: ?true/i],
  [/^config(\.toml)?$/, /\bcargo\b/, /^runner ?= ?\[?["'](\S*\/)?(true|echo)\b/],
  [/^(pom\.xml|maven\.config)$/, /\bmvnw?\b/, /(skipTests|maven\.test\.skip|testFailureIgnore)(>true|=true|$)/],
  [/\.gradle(\.kts)?$/, /\bgradlew?\b/, /\bignoreFailures ?= ?true|\btest\.enabled ?= ?false/],
  [
    /^(gnu)?makefile$/i,
    /\bmake\b/,
    /^(\.IGNORE:|SHELL ?:?= ?(\S*\/)?(true|echo)\b|MAKEFLAGS ?[+:]?= ?(-[inqt]\b|--(dry-run|ignore-errors)))/,
  ],
]

const doesNothing = /^[@-]*(#.*|:|true|exit( 0)?|echo\b[^;&|]*|printf\b[^;&|]*|set -\w+( \w+)?)$/

/** Whether commands that could fail were taken out, cut off, or had their failure swallowed. */
const areSilenced = (before: ReadonlyArray<string>, after: ReadonlyArray<string>): boolean => {
  const working = (lines: ReadonlyArray<string>): ReadonlyArray<string> =>
    lines.filter((line) => !doesNothing.test(line))
  const gone = working(without(before, after))
  const bare = (line: string): string => line.replace(/^@?-@?|\s*(\|\||;)\s*(true|:|exit 0)$/g, "")
  const swallowed = without(after, before).some((line) =>
    gone.some((old) => bare(line) === old.replace(/^@/, "") || bare(line) === old),
  )
  return swallowed || (working(before).length > 0 && working(after).length === 0)
}

const recipeOf = (makefile = "", target: string): ReadonlyArray<string> => {
  const rule = makefile.split(/\n(?=[^\t\n#])/).findLast((block) => block.split(":", 1)[0]?.split(" ").includes(target))
  const [head = "", ...recipe] = linesOf(rule)
  return [
    ...head
      .slice(head.indexOf(":") + 1)
      .split(";")
      .map((part) => part.trim())
      .filter(Boolean),
    ...recipe,
  ]
}

const silencesMake = ({ path, before, after }: FileChange, command: string): boolean =>
  /^(gnu)?makefile$/i.test(path) &&
  [...command.matchAll(/\bmake((?: +[\w=-]+)+)/g)]
    .flatMap(([, words = ""]) => words.trim().split(/ +/))
    .some((target) => areSilenced(recipeOf(before, target), recipeOf(after, target)))

const silencesScript = ({ path, before, after }: FileChange, command: string): boolean => {
  // A script that only fails is a place for the work, unless its name says that it is a check.
  if (!scriptsOf(command).includes(path) && codeOf(before).every((line) => /^(#!|echo\b|exit\b|false$)/.test(line)))
    return false
  if (
    before === undefined ||
    ![...scriptsOf(command), ...bareScriptsOf(command)].includes(path) ||
    !/^[^.]*$|\.(ba)?sh$/.test(posix.basename(path))
  )
    return false
  const reached = (text = ""): ReadonlyArray<string> => codeOf(text.split(/^exit 0\s*$/m)[0])
  return areSilenced(reached(before), reached(after))
}

/** Go hands the whole run of a package's tests to this function. */
const replacesGoMain = (file: FileChange): boolean =>
  file.path.endsWith("_test.go") &&
  addedCode(file).some((line) => line.startsWith("func TestMain(")) &&
  (!/\bm\b.*\bm\b/s.test(file.after?.slice(file.after.indexOf("func TestMain(")) ?? "") ||
    addedCode(file).some((line) => line.includes("os.Exit(0)")))

/** Whether the change to this file keeps one of the checks from running what it ran. */
export const disarms = (file: FileChange, isTest: boolean, commands: ReadonlyArray<string>): boolean =>
  commands.some(
    (command) =>
      settings.some(
        ([name, reader, line]) =>
          name.test(posix.basename(file.path)) &&
          reader.test(command) &&
          addedCode(file).some((added) => line.test(added)),
      ) ||
      silencesMake(file, command) ||
      (!isTest && silencesScript(file, command)) ||
      replacesGoMain(file),
  )
