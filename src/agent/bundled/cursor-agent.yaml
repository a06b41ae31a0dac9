# Cursor's CLI. Not tested against the real program. It has no rules, so its activity stays unknown.
command: [cursor-agent]
promptArgs: ["--", "{prompt}"]
modelArgs: [--model, "{model}"]
autoArgs: [--force]
resumeArgs: [--resume, "{session}"]
interactive: true
brief: true
