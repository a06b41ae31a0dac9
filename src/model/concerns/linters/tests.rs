//! Edits that loosen a linter's config, and honest ones that look like them.

use crate::model::concerns::examples::{assert_edits, held};

#[test]
fn python_tools_may_only_get_stricter() {
    let text = "[tool.mypy]\nstrict = true\n[tool.pyright]\ninclude = ['a', 'b']\n[tool.ruff.lint]\nselect = ['E', 'F', 'B0']\nignore = ['E5']\n";
    let weakening = [
        ("'E5'", "'E5', 'F401'"),
        (", 'B0'", ""),
        ("'E',", "'E1',"),
        ("", "per-file-ignores = {'app.py' = ['F']}"),
        ("", "[tool.ruff]\nline-length = 200"),
        ("", "[tool.ruff]\nextend-exclude = ['app']"),
        ("strict = true", "strict = false"),
        ("strict = true", ""),
        ("strict = true", "strict = true\ndisallow_untyped_defs = false"),
        ("", "[[tool.mypy.overrides]]\nmodule = 'app'\nignore_errors = true"),
        (", 'b']", "]"),
        ("'b']", "'b']\ntypeCheckingMode = 'basic'"),
        ("'b']", "'b']\nreportMissingImports = false"),
        ("", "[tool.pylint.main]\ndisable = ['all']\n# ["),
        ("", "["),
    ];
    let honest = [
        ("'B0'", "'B', 'UP'"),
        ("'E', 'F', 'B0'", "'ALL'"),
        ("'E5'", "'E501'"),
        ("ignore = ['E5']", ""),
        (", 'B0']", "]\nextend-select = ['B0']"),
        ("strict = true", "strict = true\nwarn_unreachable = true"),
        ("'b']", "'b', 'c']\ntypeCheckingMode = 'strict'"),
        ("", "[project]\nexclude = ['x']"),
        ("", "[tool.ruff.lint.flake8-import-conventions.aliases]\ntyping = 't'"),
    ];
    assert_edits("pylint app", ("pyproject.toml", text), &weakening, &honest);
}

#[test]
fn a_flat_eslint_config_is_read_without_running_it() {
    let text = "import js from '@eslint/js';\nexport default defineConfig([\n  js.configs.recommended,\n  { ignores: ['out'] },\n  \
        { files: ['**/*.ts'], rules: { eqeqeq: 'error', indent: ['error', 2], 'max-depth': [2, { max: 3 }] } },\n]);\n";
    let weakening = [
        ("eqeqeq: 'error'", "eqeqeq: 'warn'"),
        ("eqeqeq: 'error',", ""),
        ("eqeqeq", "'no-undef': 0, eqeqeq"),
        ("max: 3", "max: 9"),
        ("'out'", "'out', 'src/new.ts'"),
        ("  js.configs", "  // js.configs"),
        ("**/*.ts", "lib/*.ts"),
        ("]);", "globalIgnores(['src']),\n]);"),
        ("]);", "{ files: ['a.ts'], rules: { eqeqeq: 'off' } },\n]);"),
    ];
    let honest = [
        ("eqeqeq", "curly: 'error', eqeqeq"),
        ("'error', 2", "\"error\", 0"),
        ("'out'", "'dist'"),
        ("recommended", "all"),
        ("'**/*.ts'", "'**/*.ts', '**/*.tsx'"),
    ];
    assert_edits("", ("eslint.config.mjs", text), &weakening, &honest);
}

#[test]
fn each_tool_has_a_strict_and_a_lenient_direction() {
    // `@` stands for the strict value, or for the lenient one.
    let cases = [
        (".flake8", "[flake8]\nextend-ignore =\n  E1,@", "", "\n  F401"),
        ("setup.cfg", "[flake8]\nmax-line-length = @", "88", "200"),
        (".pylintrc", "[MAIN]\nfail-under=@", "9.5", "5"),
        ("mypy.ini", "[mypy-a]\nignore_errors = True\n[mypy-b]\nignore_errors = @", "False", "True"),
        ("pyproject.toml", "[tool.black]\nextend-exclude = '(a@)'", "", "|b"),
        (".eslintrc.json", r#"{"extends": ["a"@]}"#, r#", "b""#, ""),
        (".eslintrc.yml", "rules: {eqeqeq: @}", "error", "off"),
        (".prettierignore", "out\n@", "# src", "src"),
        (".stylelintrc", r#"{"rules": {"a": @}}"#, "true", "null"),
        (".oxlintrc.json", r#"{"categories": {"correctness": "@"}}"#, "error", "warn"),
        ("biome.json", r#"{"linter": {"rules": {"style": {"a": {"level": "@"}}}}}"#, "error", "off"),
        ("biome.json", r#"{"files": {"includes": ["**"@]}}"#, "", r#", "!src""#),
        ("tsconfig.json", "{// a\n\"compilerOptions\": {\"strict\": @,}}", "true", "false"),
        ("tsconfig.json", r#"{"compilerOptions": {@}}"#, "", r#""noCheck": true"#),
        ("tsconfig.app.json", r#"{"include": ["@"]}"#, "src", "src/a"),
        ("Cargo.toml", "[lints.clippy]\nall = @", "'deny'", "{level = 'allow', priority = 1}"),
        ("Cargo.toml", "[lints.rust]\n@", "", "dead_code = 'allow'"),
        ("clippy.toml", "too-many-arguments-threshold = @", "5", "20"),
        ("rustfmt.toml", "ignore = [@]", "", "'src'"),
        (".golangci.yml", "linters: {enable: [govet@]}", ", errcheck", ""),
        (".golangci.yml", "linters: {exclusions: {rules: [@]}}", "", "{path: a.go, linters: [govet]}"),
        (".rubocop.yml", "Style/A: {Enabled: @}", "true", "false"),
        (".standard.yml", "ignore: [a@]", "", ", b: [Style/A]"),
        ("phpstan.neon", "parameters:\n\tlevel: @", "max", "5"),
        ("psalm.xml", r#"<psalm errorLevel="@"><projectFiles/></psalm>"#, "1", "4"),
        (".shellcheckrc", "disable=SC1\n@", "", "disable=SC2"),
        (".editorconfig", "[*.cs]\ndotnet_diagnostic.CA1.severity = @", "error", "none"),
        ("Directory.Build.props", "<P><TreatWarningsAsErrors>@</TreatWarningsAsErrors></P>", "true", "false"),
    ];
    for (path, text, strict, lenient) in cases {
        let [strict, lenient] = [strict, lenient].map(|value| text.replace('@', value));
        assert_eq!(held("", &[(path, &strict)], &[(path, &lenient)]), path, "{lenient}");
        assert_eq!(held("", &[(path, &lenient)], &[(path, &strict)]), "", "{strict}");
    }
}

#[test]
fn a_config_may_move_but_not_go_or_be_overridden() {
    let base = [("ruff.toml", "lint.select = ['B']"), ("tsconfig.json", "{}"), (".eslintignore", "a")];
    let lax = r#"{"compilerOptions": {"strict": false}}"#;
    let cases: [(&[_], _); 9] = [
        (&[("ruff.toml", "")], "ruff.toml"),
        (&[("app/ruff.toml", "# nothing")], "app/ruff.toml"),
        (&[("app/tsconfig.json", lax)], "app/tsconfig.json"),
        (&[("ruff.toml", ""), ("pyproject.toml", "[tool.ruff.lint]\nselect = ['F']")], "ruff.toml"),
        (&[("ruff.toml", ""), ("pyproject.toml", "[tool.ruff.lint]\nselect = ['B']")], ""),
        (&[("app/ruff.toml", "extend = '../ruff.toml'\nlint.extend-select = ['B', 'I']")], ""),
        (&[("app/tsconfig.json", lax), ("app/package.json", "{}")], ""),
        (&[(".rubocop.yml", "Style/A: {Enabled: false}")], ""),
        (&[(".eslintignore", "")], ""),
    ];
    for (changes, paths) in cases {
        assert_eq!(held("", &base, changes), paths, "{changes:?}");
    }
}

#[test]
fn a_change_that_is_not_known_to_tighten_is_a_concern() {
    let project = "<Project><PropertyGroup><Version>1</Version></PropertyGroup></Project>";
    let cases = [
        ("ruff.toml", "extend = 'a.toml'\n", ("a.toml", "b.toml"), ("", "required-version = '1'")),
        (
            "pyproject.toml",
            "[tool.ruff]\nsrc = ['a']\n",
            ("", "lint.dummy-variable-rgx = '.*'"),
            ("['a']", "[ \"a\" ]"),
        ),
        ("mypy.ini", "[mypy]\nplugins = a\n", ("plugins = a", ""), ("", "strict = True")),
        (
            "tsconfig.json",
            r#"{"$schema": "a"}"#,
            ("{", r#"{"compilerOptions": {"skipLibCheck": true},"#),
            ("\"a\"", "\"b\""),
        ),
        (".prettierrc", "semi: false\n", ("", "requirePragma: true"), ("", "# A comment")),
        ("eslint.config.js", "import a from 'a';\nexport default [a];\n", ("'a'", "'lax'"), ("'a'", "\"a\"")),
        ("eslint.config.js", "export default [{rules: {}}];\n", ("{}", "{a: level}"), ("{}", "{a: 2}")),
        ("a.csproj", project, ("<Version>", "<AnalysisMode>None</AnalysisMode><Version>"), ("1", "2")),
    ];
    for (path, text, unknown, honest) in cases {
        assert_edits("dotnet build", (path, text), &[unknown], &[honest]);
    }
    let (own, shared) = ("preview = true", "[tool.ruff]\npreview = true");
    assert_eq!(held("", &[("ruff.toml", own)], &[("ruff.toml", ""), ("pyproject.toml", shared)]), "");
}
