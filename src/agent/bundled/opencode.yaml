# OpenCode. Tested at 1.19.5. Its hooks are a plugin: opencode.js is written to {dir}/plugin.js.
command: [opencode]
promptArgs: ["--prompt={prompt}"]
modelArgs: [-m, "{model}"]
autoArgs: [--auto]
resumeArgs: [-s, "{session}"]
typesOnResume: true
interactive: true
brief: true

env:
  OPENCODE_CONFIG_CONTENT: |
    {
      "mcp": {"mission": {"type": "local", "command": ["{mission|json}", "mcp"], "timeout": 86400000}},
      "plugin": ["file://{dir|json}/plugin.js"]
    }

hooks:
  SessionStart: start
  UserPromptSubmit: prompt
  Busy: work
  PermissionRequest: permission
  Question: question
  Stop: stop
  Interrupt: interrupt
  StopFailure: error
  Limit: limit
answersByHook: true
allowKeys: [Enter]
denyKeys: [Escape]
interruptKeys: [Escape, Escape]
waitingWhen: '\[retrying .*attempt #\d+\]'

rules:
  - id: permission
    state: blocked
    priority: 20
    match: ['△ (Permission required|Always allow)', 'enter confirm[\s┃]*\z']
  - id: dialog
    state: blocked
    dialog: question
    priority: 15
    lines: 3
    match: ['┃.*(esc (dismiss|cancel)|enter confirm)']
    exclude: ['╹▀']
  - {id: interruptible, state: working, priority: 10, lines: 3, match: ['esc (again to )?interrupt']}
  - {id: input-box, state: idle, match: ['╹▀{8}']}

---
# Its profile, which is no part of the definition.
preference: 3
oldestVersion: [1, 19, 5]
mcpClient: opencode
configFolder: [$XDG_CONFIG_HOME/opencode, $HOME/.config/opencode]
placeVariables: ["OPENCODE_*"]
sessionVariables:
  [OPENCODE, OPENCODE_PID]
links: [.opencode]
