# Gemini CLI. Tested at 0.72.0. It takes no hooks or MCP servers at launch: those come from
# `mission integrate gemini`.
command: [gemini]
promptArgs: ["--prompt-interactive={prompt}"]
modelArgs: [-m, "{model}"]
autoArgs: [-y]
resumeArgs: [--resume, "{session}"]
typesOnResume: true
# Its input box opens first, and a message sent before the history is drawn goes without the history.
resumedWhen: '^(✦| > \S)'
# A worktree does not inherit its checkout's trust.
trustedArgs: [--skip-trust]
interactive: true
brief: true
transcript: gemini
forgetsCutTurns: true

hooks:
  SessionStart: start
  BeforeAgent: prompt
  AfterTool: work
  Notification: permission
  AfterAgent: stop
allowKeys: ["1"]
denyKeys: [Escape]
interruptKeys: [Escape]

# The title says Ready under every dialog but a permission request.
rules:
  - id: trust
    state: blocked
    dialog: trust
    priority: 30
    lines: 20
    match: ['│ Do you trust the files in this folder\?']
    exclude: [Type your message]
    advice: Gemini asks whether you trust this worktree. Attach and answer it. Trust the main checkout in Gemini, and later jobs will not ask.
  # No hook tells of this menu, and the title stays at Working.
  - id: error-menu
    state: failed
    priority: 25
    lines: 20
    match: ['│ (?P<error>(Usage limit reached|We are currently experiencing high demand)[^│]*)', '│[\s●]+\d\. Stop']
    exclude: [Type your message]
    choose: Stop
  - id: permission
    state: blocked
    priority: 20
    lines: 14
    match: ['│[\s●]+1\. Allow once', '│ ● \d\. ']
    always: [Allow for this session, Allow tool for this session]
    exclude: [Type your message]
  - {id: menu, state: blocked, dialog: question, priority: 15, lines: 14, match: ['│\s+● +\d+\. '], exclude: [Type your message]}
  - {id: action-required, state: blocked, dialog: question, priority: 15, region: title, match: ['^✋']}
  - {id: title-working, state: working, priority: 10, region: title, match: ['^[✦⏲]']}
  - {id: interruptible, state: working, priority: 10, lines: 10, match: ['^\s*[\u2801-\u28ff] .*\(esc to cancel, \d']}
  # Only if no prompt or reply has come since.
  - {id: error, state: failed, priority: 5, match: ['^(?P<error>✕ \[API Error.*(\n  .*)*)(\n([^ ✦╭✕].*| [^>].*| >  .*))*\z']}
  - {id: title-ready, state: idle, region: title, match: ['^◇']}
  - {id: input-box, state: idle, lines: 6, match: [Type your message]}

---
# Its profile, which is no part of the definition.
preference: 4
oldestVersion: [0, 72, 0]
instructions: [GEMINI.md]
mcpClient: gemini-cli-mcp-client
configFolder: [$GEMINI_CLI_HOME/.gemini, $HOME/.gemini]
integratedHooks: [SessionStart, BeforeAgent, AfterTool, Notification, AfterAgent, SessionEnd]
placeVariables: ["GEMINI_*"]
sessionVariables:
  [GEMINI_CLI, GEMINI_SESSION_ID, GEMINI_PROJECT_DIR, GEMINI_CWD, GEMINI_CLI_NO_RELAUNCH,
   GEMINI_CLI_TRUST_WORKSPACE, GEMINI_CLI_IN_SHELL, GEMINI_PLANS_DIR]
shell: {marker: GEMINI_CLI_IN_SHELL, sets: ["GIT_CONFIG_*"], except: [GIT_CONFIG_GLOBAL]}
withholdsVariables: true
