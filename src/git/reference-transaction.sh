#!/bin/sh
# git runs this for each change to refs while mission moves a target in a person's checkout.
# `git merge` moves whichever branch is checked out, and the person may switch at any instant.
# So this refuses unless the merge starts at the expected commit and moves the expected branch.
updates=$(
  while IFS= read -r line; do printf '%s\n' "$line"; done
)

if [ "$1" = prepared ]; then
  moves_a_branch=no
  moves_the_target=no
  while read -r _ new ref; do
    case $ref in
      ORIG_HEAD) [ "$new" = "$MISSION_MOVE_FROM" ] || exit 1 ;;
      "$MISSION_MOVE_REF") moves_the_target=yes ;;
      HEAD | refs/heads/*) moves_a_branch=yes ;;
    esac
  done <<END
$updates
END
  if [ $moves_a_branch = yes ] && [ $moves_the_target = no ]; then
    exit 1
  fi
fi

hook=$MISSION_USER_HOOKS/reference-transaction
[ -x "$hook" ] || exit 0
# The user's hook must see their own config, and not the setting that led git here.
unset GIT_CONFIG_PARAMETERS
printf '%s\n' "$updates" | "$hook" "$@"
