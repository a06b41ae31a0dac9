# Grok. Not tested against the real program. It has no hooks.
command: [grok]
promptArgs: ["--", "{prompt}"]
modelArgs: [--model, "{model}"]
interactive: true
brief: true

# Its splash logo is braille, so only a spinner in the title counts.
rules:
  - {id: action-required, state: blocked, priority: 20, region: title, match: [Action Required]}
  - {id: stop-button, state: working, priority: 10, match: ['\[stop\]$']}
  - {id: progress, state: working, priority: 10, region: progress, match: ['^4;1;-1$']}
  - {id: title-idle, state: idle, region: title, match: ['(^| - )grok$'], exclude: ['[\u2801-\u28ff]']}
