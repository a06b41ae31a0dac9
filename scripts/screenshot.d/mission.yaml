agent: scripted
testCommand: ./tests
train: {slots: 2}
agents:
  scripted:
    command: [agent, "{prompt}"]
    hooks: {PermissionRequest: permission}
    rules:
      - {id: permission, state: blocked, lines: 3, match: ['1\. Yes']}
      - {id: working, state: working, lines: 1, match: [esc to interrupt]}
