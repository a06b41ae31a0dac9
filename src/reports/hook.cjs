// Node loads this into each process of a check. In vitest's or jest's, it adds the flags for a report.
// javascript.rs defines `orders` above this line.
const fs = require("fs");
const path = require("path");

const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");
const args = process.argv.slice(2);
const given = (pattern) => args.some((word) => pattern.test(word));
const report = (ending) => path.join(__dirname, `${process.pid}.${ending}`);

function add(flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

// Our flag would replace the reporters of a config. One of the project's own may decide the verdict.
function configuresOwnReporters() {
  const named = args.filter((word) => /\.[cm]?[jt]s$/.test(word)).map((word) => word.replace(/^--config=/, ""));
  const usual = fs.readdirSync(".").filter((name) => /^vite(st)?\.config\./.test(name));
  const builtIn = /reporters\s*:\s*\[?(\s*["'](default|basic|dot|verbose|github-actions)["']\s*,?)+\s*(\]|,?\s*(\n|\}))/g;
  const read = (file) => fs.readFileSync(file, "utf8").replace(builtIn, "");
  return [...named, ...usual].filter(fs.existsSync).some((file) => /\b(reporters|outputFile)\b/.test(read(file)));
}

if (program === "vitest" && !given(/^(bench|list|init|--outputFile)/)) {
  const hasReporter = given(/^--reporter/);
  if (hasReporter || !configuresOwnReporters()) {
    add([...(hasReporter ? [] : ["--reporter=default"]), "--reporter=junit", `--outputFile.junit=${report("xml")}`]);
  }
} else if (program === "jest" && !given(/^--(json|outputFile|listTests|showConfig)/)) {
  add(["--json", `--outputFile=${report("jest")}`]);
}
if (program === "vitest" || program === "jest") {
  add(orders[program]);
}

// The tests themselves, and what they start, run without this file.
if (["vitest", "jest", "mocha", "ava", "tap", "jasmine"].includes(program) || process.env.NODE_TEST_CONTEXT) {
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(orders.flag, "").trim();
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
}
