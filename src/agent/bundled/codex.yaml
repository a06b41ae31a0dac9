# Codex. Tested at 0.177.3.
command: [codex]
args:
  # Its shared background server would give every pane the first pane's environment.
  - --no-daemon
  # Codex has the user review each new hook command, so these never vary.
  - --config=hooks.SessionStart=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.UserPromptSubmit=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.PreToolUse=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.PermissionRequest=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.PostToolUse=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.Stop=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  - --config=hooks.Interrupt=[{hooks=[{type="command",command='"$MISSION_BIN" hook'}]}]
  # An MCP server gets only the variables that are listed.
  - --config=mcp_servers.mission.command="{mission|json}"
  - --config=mcp_servers.mission.args=["mcp"]
  - --config=mcp_servers.mission.env_vars=["MISSION_JOB","MISSION_JOB_ID","MISSION_PLAN","MISSION_SOCKET","MISSION_HOME","XDG_STATE_HOME","XDG_DATA_HOME","XDG_CONFIG_HOME","TMUX","TMUX_PANE"]
  - --config=mcp_servers.mission.default_tools_approval_mode="approve"
  - --config=mcp_servers.mission.tool_timeout_sec=86400
# What a commit writes, without the repository's hooks and config. --add-dir would end Codex in a
# repository that it does not trust yet.
manualArgs:
  - &roots --config=sandbox_workspace_write.writable_roots=[{writableRoots}"{gitDir|json}/objects","{gitDir|json}/refs","{gitDir|json}/logs","{gitDir|json}/reftable","{worktreeGitDir|json}"]
sandboxArgs: [--sandbox=workspace-write, --ask-for-approval=never, *roots]
promptArgs: ["--", "{prompt}"]
modelArgs: [-m, "{model}"]
autoArgs: [--dangerously-bypass-approvals-and-sandbox]
resumeArgs: [resume, "{session}"]
interactive: true
brief: true
transcript: codex

hooks:
  SessionStart: start
  UserPromptSubmit: prompt
  PreToolUse: work
  PermissionRequest: permission
  PostToolUse: work
  Stop: stop
  Interrupt: interrupt
# A permission hook that waits would hide the dialog.
answersByHook: false
allowKeys: ["1"]
denyKeys: [Escape]
interruptKeys: [Escape]

rules:
  - id: trust
    state: blocked
    dialog: trust
    priority: 30
    match: ['Trust this folder\?', 'enter continue · esc back.*\z']
    advice: Codex asks whether you trust this repository. Attach and answer it; all its worktrees share the answer.
  - id: hook-review
    state: blocked
    dialog: trust
    priority: 30
    match: ['^\s*Hooks need review', 'enter confirm · esc skip.*\z']
    advice: Codex asks you to review mission's hooks. Attach and choose "Trust all and continue"; it asks only once.
  - id: permission
    state: blocked
    priority: 20
    lines: 14
    match: ['^[\s›]*1\. (Yes|Allow)', '(?i)enter to (confirm|submit).*esc to cancel.*\z']
    always: ["Yes, and don't ask again", Allow for this session]
  - id: dialog
    state: blocked
    dialog: question
    priority: 15
    lines: 1
    match: ['(?i)enter (to )?(confirm|submit|continue|select)']
  - {id: action-required, state: blocked, dialog: question, priority: 15, region: title, match: ['^\[ . \] Action Required']}
  - {id: status-blocked, state: blocked, dialog: question, priority: 15, region: status, match: ['^state=blocked']}
  # Its title spins while its MCP servers start, which is no turn.
  - {id: status-idle, state: idle, priority: 12, region: status, match: ['^state=idle']}
  - {id: status-working, state: working, priority: 10, region: status, match: ['^state=working']}
  - {id: title-spinner, state: working, priority: 10, region: title, match: ['^[\u2801-\u28ff] ']}
  - {id: interruptible, state: working, priority: 10, lines: 10, match: ['^[•◦] .*\(.*esc to interrupt\)']}
  # No hook tells of an error. The transcript says which it was, and these count until it does.
  - id: error
    state: failed
    priority: 9
    match: ['^■ (?P<error>.*(usage limit|Quota exceeded|at capacity|retry limit|disconnected).*)(\n[^›•─].*)*\n─{8}.*\n›']
  - {id: status-error, state: failed, priority: 8, region: status, match: ['^state=error']}
  - {id: input-box, state: idle, match: ['^─{8}.*\n›']}

---
# Its profile, which is no part of the definition.
preference: 2
oldestVersion: [0, 177, 3]
instructions: [AGENTS.md, AGENTS.override.md]
mcpClient: codex-mcp-client
configFolder: [$CODEX_HOME, $HOME/.codex]
integratedHooks: [SessionStart, UserPromptSubmit, PermissionRequest, PostToolUse, Stop, Interrupt, SessionEnd]
placeVariables: [CODEX_HOME]
sessionVariables:
  [CODEX_THREAD_ID, CODEX_SANDBOX, CODEX_SANDBOX_NETWORK_DISABLED, CODEX_CI, CODEX_SESSION_ID, CODEX_VERSION,
   CODEX_PERMISSION_PROFILE, CODEX_TOOL_CALL_ID, CODEX_MANAGED_BY_NPM, CODEX_MANAGED_PACKAGE_ROOT,
   CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS]
shell: {marker: CODEX_CI, sets: [NO_COLOR, "*PAGER"]}
mcpMetadata: x-codex-turn-metadata
withholdsVariables: true
