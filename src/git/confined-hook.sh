#!/bin/sh
# Stands in for each git hook in the worktree of a sandboxed job, and runs the real one in the sandbox.

unset GIT_CONFIG_PARAMETERS
hook=$(git rev-parse --path-format=absolute --git-path hooks)/${0##*/}
[ -x "$hook" ] || exit 0
exec "$MISSION_BIN" __hook "$(git rev-parse --absolute-git-dir)" "$hook" "$@"
