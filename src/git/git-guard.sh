#!/bin/sh
# Stands in for git in jobs and test runs. All worktrees share one config, so an install or an agent that set
# the hooks' folder or an identity there would set it for the user. Such a setting goes to this worktree alone.

shim=${0%/*}
search=:$PATH:
while [ "${search#*":$shim:"}" != "$search" ]; do
    search=${search%%":$shim:"*}:${search#*":$shim:"}
done
search=${search#:}
PATH=${search%:}

# Sets $folder, $scope, $key, $value and $action. Fails unless the arguments write one of those settings.
read_arguments() {
    folder=. scope=--local key='' value='' action=''
    while [ "$1" != config ]; do
        case $1 in
        -C) shift && folder=$1 ;;
        -c) shift ;;
        --no-pager) ;;
        *) return 1 ;;
        esac
        shift
    done
    shift
    for word; do
        case $key:$word in
        :--local | :--global) scope=$word ;;
        :--unset* | :unset | :--remove-section | :remove-section) action=remove ;;
        :set | :--add | :--replace-all | :--all | :--path) ;;
        :-* | :get | :list) return 1 ;;
        :*) key=$word ;;
        *) [ -n "$action" ] || action=write value=$word ;;
        esac
    done
    case $action:$(printf %s "$key" | tr '[:upper:]' '[:lower:]') in
    :*) return 1 ;;
    *:user | *:user.* | *:author.* | *:committer.* | *:core.hookspath) ;;
    *) return 1 ;;
    esac
}

case " $* " in
*" config "*) { [ -n "$MISSION_GIT_DIR" ] && read_arguments "$@"; } || exec git "$@" ;;
*) exec git "$@" ;;
esac

# A project's tests may set up repositories and home folders of their own.
own=$(git -C "$folder" rev-parse --absolute-git-dir 2>/dev/null)
if [ "$scope" = --global ]; then
    [ "${GIT_CONFIG_GLOBAL:-$HOME}" = "$MISSION_GIT_HOME" ] || exec git "$@"
elif [ "${own#"$MISSION_GIT_DIR"}" = "$own" ]; then
    exec git "$@"
fi
if [ "${own%/*}" != "$MISSION_GIT_DIR/worktrees" ]; then
    echo "mission: $key is the user's own setting; set it from inside the job's worktree" >&2
    exit 1
fi

# In the sandbox no setting can be written, and an install must not fail for that.
[ -w "$own" ] || exit 0
if [ "$action" = remove ]; then
    # There is nothing to remove unless this worktree has set it.
    git config --file "$own/mission.config" --unset-all "$key" 2>/dev/null
    exit 0
fi
git config --file "$own/mission.config" "$key" "$value" || exit
name=${own##*/}
# Another worktree may hold the lock on the shared config for a moment.
for pause in 0.1 0.5 2; do
    git config --file "$MISSION_GIT_DIR/config" "includeIf.gitdir:./worktrees/$name.path" "worktrees/$name/mission.config" 2>/dev/null && exit
    sleep "$pause"
done
echo "mission: cannot write $MISSION_GIT_DIR/config" >&2
exit 1
