//! JavaScript and TypeScript.

use super::{BLANK, NOTHING};
use crate::{
    model::gate::check::CheckKind::{Format, Lint, Types},
    toolchain::{
        Condition::{self, *},
        Ecosystem, Nesting, Toolchain, npm,
    },
};

const MANIFEST: &str = "package.json";
const PACKAGE: Condition = Exists(MANIFEST);
const WORKSPACES: Condition = Any(&[HasKey(MANIFEST, "workspaces"), Exists("pnpm-workspace.yaml")]);
// `npm init` writes a test script that only fails.
const TEST_SCRIPT: Condition = All(&[HasKey(MANIFEST, "scripts.test"), Lacks(MANIFEST, "no test specified")]);
const HAS_WORK: Condition = Any(&[
    WORKSPACES,
    Mentions(MANIFEST, "ependencies\""),
    Mentions(MANIFEST, "install\""),
    HasKey(MANIFEST, "scripts.prepare"),
]);
const IS_BERRY: Condition = Mentions("yarn.lock", "__metadata:");

pub const BUN: Toolchain = Toolchain {
    name: "bun",
    detect: All(&[PACKAGE, Any(&[Exists("bun.lock"), Exists("bun.lockb"), Mentions(MANIFEST, "\"bun@")])]),
    tests: &[
        (TEST_SCRIPT, "bun run test"),
        (WORKSPACES, "bun run --filter '*' test"),
        (Exists("**/*.test.[jt]s"), "bun test"),
    ],
    scripts: &[(Always, "bun run {name}"), (WORKSPACES, "bun run --filter '*' {name}")],
    // By default it makes hard links to its cache.
    install: &[
        (Exists("bun.lock*"), "bun install --frozen-lockfile --backend=copyfile"),
        (HAS_WORK, "bun install --no-save --backend=copyfile"),
    ],
    relock: &[(Always, "bun install --lockfile-only --ignore-scripts")],
    ..TOOL
};

pub const PNPM: Toolchain = Toolchain {
    name: "pnpm",
    detect: All(&[
        PACKAGE,
        Any(&[Exists("pnpm-lock.yaml"), Exists("pnpm-workspace.yaml"), Mentions(MANIFEST, "\"pnpm@")]),
    ]),
    tests: &[(TEST_SCRIPT, "pnpm test"), (WORKSPACES, "pnpm --recursive test")],
    scripts: &[(Always, "pnpm run {name}"), (WORKSPACES, "pnpm --recursive run {name}")],
    install: &[
        (Exists("pnpm-lock.yaml"), "pnpm install --frozen-lockfile"),
        (HAS_WORK, "pnpm install --no-lockfile"),
    ],
    // Version 11 reads the second name.
    env: &[
        ("npm_config_package_import_method", "clone-or-copy"),
        ("pnpm_config_package_import_method", "clone-or-copy"),
    ],
    relock: &[(Always, "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts")],
    ..TOOL
};

pub const YARN: Toolchain = Toolchain {
    name: "yarn",
    detect: All(&[PACKAGE, Exists("yarn.lock")]),
    tests: &[(TEST_SCRIPT, "yarn test")],
    scripts: &[(Always, "yarn run {name}")],
    installed: Any(&[InCheckout("node_modules"), InCheckout(".pnp.cjs")]),
    install: &[(IS_BERRY, "yarn install --immutable"), (Always, "yarn install --frozen-lockfile")],
    ci_flags: &["--ignore-engines"],
    env: &[("YARN_NM_MODE", "classic")],
    relock: &[(IS_BERRY, "yarn install --mode=update-lockfile"), (Always, "yarn install --ignore-scripts")],
    ..TOOL
};

pub const NPM: Toolchain = Toolchain {
    name: "npm",
    tests: &[(TEST_SCRIPT, "npm test"), (WORKSPACES, "npm test --workspaces --if-present")],
    scripts: &[(Always, "npm run {name}"), (WORKSPACES, "npm run {name} --workspaces --if-present")],
    install: &[
        (Any(&[Exists("package-lock.json"), Exists("npm-shrinkwrap.json")]), "npm ci"),
        (HAS_WORK, "npm install --no-package-lock"),
    ],
    ci_flags: &["--legacy-peer-deps", "--force", "--ignore-scripts"],
    // `npm ci` would start by deleting every dependency.
    rerun: Some("npm install --no-save"),
    copies_local_folders: false,
    split: Some(npm::split),
    relock: &[(Always, "npm install --package-lock-only --ignore-scripts --no-audit --no-fund")],
    ..TOOL
};

const TOOL: Toolchain = Toolchain {
    ecosystem: &NODE,
    installed: InCheckout("node_modules"),
    ci_flags: &["--ignore-scripts"],
    install_scripts: &["preinstall", "install", "postinstall", "prepublish", "prepare"],
    copies_local_folders: true,
    ..BLANK
};

const NODE: Ecosystem = Ecosystem {
    name: "node",
    markers: &[MANIFEST],
    nesting: Nesting::Member(&[
        (MANIFEST, "workspaces"),
        (MANIFEST, "workspaces.packages"),
        ("pnpm-workspace.yaml", "packages"),
    ]),
    boundaries: &[MANIFEST],
    has_tests: Any(&[TEST_SCRIPT, Exists("**/*.test.*"), Exists("**/*.spec.*"), Exists("**/__tests__/*")]),
    checks: &[
        (
            Lint,
            All(&[Exists("biome.json*"), Mentions(MANIFEST, "@biomejs/biome")]),
            "npx --no-install biome ci .",
        ),
        (
            Lint,
            All(&[Any(&[Exists("eslint.config.*"), Exists(".eslintrc*")]), Mentions(MANIFEST, "\"eslint\"")]),
            "npx --no-install eslint .",
        ),
        (
            Format,
            All(&[
                Any(&[Exists(".prettierrc*"), Exists("prettier.config.*")]),
                Mentions(MANIFEST, "\"prettier\""),
            ]),
            "npx --no-install prettier --check .",
        ),
        (
            Types,
            All(&[Exists("tsconfig.json"), Mentions(MANIFEST, "\"typescript\"")]),
            "npx --no-install tsc --noEmit",
        ),
    ],
    installers: &["npm", "pnpm", "yarn", "bun"],
    // The last two keep install scripts from rewriting the git hooks that all worktrees share.
    install_env: &[("CI", "true"), ("HUSKY", "0"), ("SKIP_INSTALL_SIMPLE_GIT_HOOKS", "1")],
    // turbo and nx share one cache between all worktrees, and hash only some of what a task reads.
    check_env: &[
        ("TURBO_FORCE", "true"),
        ("NX_SKIP_NX_CACHE", "true"),
        ("NX_DAEMON", "false"),
        ("NX_NO_CLOUD", "true"),
    ],
    search_path: Some("NODE_PATH"),
    found_above: &["node_modules", ".node_modules"],
    manifests: &[
        "**/package.json",
        "**/.npmrc",
        ".yarnrc*",
        ".pnpmfile.*",
        "pnpm-workspace.yaml",
        "bunfig.toml",
        "**/*.{patch,tgz,prisma}",
    ],
    lock_files: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    dependency_folders: &["node_modules"],
    installed_files: &[".pnp.*", ".yarn"],
    generated: &["node_modules/"],
    tool_paths: &[
        ".nvm",
        ".volta",
        ".nodenv",
        ".local/share/fnm",
        ".local/share/pnpm",
        "$NODE_PATH",
        "$NODE_EXTRA_CA_CERTS",
    ],
    cache_variables: &[
        "npm_config_cache",
        "npm_config_store_dir",
        "YARN_CACHE_FOLDER",
        "YARN_GLOBAL_FOLDER",
        "BUN_INSTALL_CACHE_DIR",
        "COREPACK_HOME",
    ],
    sources: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "vue", "svelte"],
    ..NOTHING
};
