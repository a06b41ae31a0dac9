# Claude Code. Tested at 2.1.358.
command: [claude]
args: [--settings, "{dir}/settings.json", --mcp-config, "{dir}/mcp.json"]
# --mcp-config takes any number of values, so it would swallow a bare prompt.
promptArgs: ["--", "{prompt}"]
modelArgs: [--model, "{model}"]
autoArgs: [--dangerously-skip-permissions]
# dontAsk denies whatever would have opened a prompt.
sandboxArgs: [--permission-mode, dontAsk]
resumeArgs: [--resume, "{session}"]
interactive: true
brief: true
transcript: claude

env:
  MISSION_STATUS_LINE: "{statusLine}"

files:
  settings.json: |
    {
      "permissions": {"allow": ["mcp__mission"]},
      "skipDangerousModePermissionPrompt": true,
      "statusLine": {
        "type": "command",
        "command": "input=$(cat); printf %s \"$input\" | \"$MISSION_BIN\" hook; printf %s \"$input\" | \"${SHELL:-sh}\" -c \"${MISSION_STATUS_LINE:-:}\""
      },
      "hooks": {
        "SessionStart": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "PreToolUse": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "PermissionRequest": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook", "timeout": 86400}]}],
        "PostToolUse": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "PostToolUseFailure": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "Stop": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}],
        "StopFailure": [{"hooks": [{"type": "command", "command": "\"$MISSION_BIN\" hook"}]}]
      }
    }
  # Without alwaysLoad the tools hide behind ToolSearch.
  mcp.json: |
    {"mcpServers": {"mission": {"command": "{mission|json}", "args": ["mcp"], "alwaysLoad": true}}}
sandboxFiles:
  settings.json: |
    {
      "permissions": {"allow": ["mcp__mission", "Bash", "Read", "Edit(/{worktree|json}/**)"]},
      "sandbox": {
        "enabled": true,
        "failIfUnavailable": true,
        "autoAllowBashIfSandboxed": true,
        "allowUnsandboxedCommands": false
      }
    }

hooks:
  SessionStart: start
  UserPromptSubmit: prompt
  PreToolUse: work
  PermissionRequest: permission
  PostToolUse: work
  PostToolUseFailure: work
  Stop: stop
  StopFailure: error
answersByHook: true
allowKeys: ["1"]
denyKeys: [Escape]
interruptKeys: [Escape]
waitingWhen: '^\s+Continuing (automatically|shortly)'

# Inside tmux the title is the same in every state. A dialog takes the place of the input box and
# ends in a line of keys, which tells it from a transcript that quotes one.
rules:
  - id: trust
    state: blocked
    dialog: trust
    priority: 30
    match: ['^\s*Trust this repository\?', '(?i)esc to (cancel|exit).*\z']
    advice: Claude Code asks whether you trust this repository. Attach and answer it; all its worktrees share the answer.
  - id: permission
    state: blocked
    priority: 20
    match: ['^\s*Do you want to ', '^[\s❯]*1\. Yes', '(?i)esc to cancel.*\z']
  - id: dialog
    state: blocked
    dialog: question
    priority: 15
    lines: 2
    match: ['(?i)esc to (cancel|decline|exit|go back|close)']
    exclude: ['^─{8}', 'Continuing (automatically|shortly)']
  - id: menu
    state: blocked
    dialog: question
    priority: 15
    lines: 12
    match: ['^\s+❯ \d\. ']
    exclude: ['^─{8}.*\n[❯!]']
  - {id: interruptible, state: working, priority: 10, lines: 3, match: [esc to interrupt]}
  - {id: spinner, state: working, priority: 10, lines: 10, match: ['^[·✢✳✶✻✽*] \p{Lu}[^\s…]*…']}
  - {id: input-box, state: idle, match: ['^─{8}.*\n❯']}

---
# Its profile, which is no part of the definition.
preference: 1
oldestVersion: [2, 1, 358]
instructions: [CLAUDE.md, CLAUDE.local.md]
mcpClient: claude-code
configFolder: [$CLAUDE_CONFIG_DIR, $HOME/.claude]
integratedHooks: [SessionStart, UserPromptSubmit, PermissionRequest, PostToolUse, Stop, StopFailure, SessionEnd]
placeVariables: [CLAUDE_CONFIG_DIR]
sessionVariables:
  [CLAUDECODE, CLAUDE_CODE_ENTRYPOINT, CLAUDE_CODE_SSE_PORT, CLAUDE_CODE_SESSION_ID, CLAUDE_PROJECT_DIR,
   CLAUDE_ENV_FILE, CLAUDE_CODE_MESSAGING_SOCKET, CLAUDE_CODE_MESSAGING_TOKEN, CLAUDE_CODE_CHILD_NOTES_DIR,
   CLAUDE_CODE_PERSONS_COREDUMP_FILTER, CLAUDE_CODE_CHILD_SESSION, CLAUDE_CODE_SESSION_ATTENDED,
   CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS, CLAUDE_CODE_EXECPATH, CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS,
   CLAUDE_PID, CLAUDE_EFFORT]
