# Runs the prompt as a script.
command: [sh, "{promptFile}"]
