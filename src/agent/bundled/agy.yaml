# Antigravity. Not tested against the real program. It has no rules, so its activity stays unknown.
command: [agy]
promptArgs: [--prompt-interactive, "{prompt}"]
modelArgs: [--model, "{model}"]
autoArgs: [--dangerously-skip-permissions, --mode, accept-edits]
resumeArgs: [--conversation, "{session}"]
interactive: true
brief: true
