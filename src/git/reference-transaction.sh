#!/bin/sh
# git runs this while mission moves a target that a person has checked out. At `prepared`, git has
# locked the branch and found it where we expect it, and it moves the branch only if this succeeds.
# So that is the moment to bring the index and the files along.

# The user's own hooks must see their own config, and not the setting that led git here.
unset GIT_CONFIG_PARAMETERS

hook=$MISSION_USER_HOOKS/reference-transaction
if [ -x "$hook" ]; then
  "$hook" "$@" || exit
fi
[ "$1" = prepared ] || exit 0

# The person may have switched to another branch since we looked.
[ "$(git symbolic-ref -q HEAD)" = "$MISSION_MOVE_REF" ] || exit 1
# Without this, read-tree takes a file that was merely touched for an edited one.
git update-index -q --refresh >/dev/null
# Unlike `git merge`, this locks the index before it reads it, and so cannot undo a `git add`.
exec git read-tree -m -u --no-recurse-submodules "$MISSION_MOVE_FROM" "$MISSION_MOVE_TO"
