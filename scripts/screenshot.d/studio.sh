# shellcheck shell=bash
# What scripts/screenshot and scripts/record share: a private machine with a small project, which becomes the
# current folder, and a camera, which is a second tmux server whose one pane is photographed.

set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
parts=$project/scripts/screenshot.d
python=$("${PYTHON:-python3}" -c 'import PIL, sys; print(sys.executable)')
if [ -z "${MISSION_BINARY:-}" ]; then
    cargo build --quiet --manifest-path "$project/Cargo.toml"
    MISSION_BINARY=${CARGO_TARGET_DIR:-$project/target}/debug/mission
fi

root=$(mktemp -d /tmp/mission-shot.XXXXXX)
mkdir "$root"/{bin,home,state,shop}
cp "$MISSION_BINARY" "$root/bin/mission"
ln -s "$parts/agent" "$(command -v tmux)" "$(command -v git)" "$root/bin"

private() {
    env -i HOME="$root/home" MISSION_HOME="$root/state" TMUX_TMPDIR="$root" PATH="$root/bin:/usr/bin:/bin" \
        SHELL=/bin/sh LANG=C.UTF-8 TERM=xterm-256color GIT_CONFIG_NOSYSTEM=1 "$@"
}
mission() { private mission "$@" >/dev/null; }
camera() { private tmux -u -L camera "$@"; }

finish() {
    # Any of the three may never have started.
    camera kill-server 2>/dev/null || true
    mission daemon stop || true
    private tmux kill-server 2>/dev/null || true
    rm -rf "$root"
}
trap finish EXIT

shows() {
    until camera capture-pane -p | grep -F -- "$1" >/dev/null; do
        if ((SECONDS > deadline)); then
            camera capture-pane -p >&2
            echo "screenshot: the screen never showed \"$1\"" >&2
            exit 1
        fi
        sleep 0.1
    done
}

# scene KEYS WORDS...: presses the keys, and waits for each of the words.
scene() {
    local keys words
    read -ra keys <<<"$1"
    camera send-keys "${keys[@]}"
    deadline=$((SECONDS + 60))
    for words in "${@:2}"; do shows "$words"; done
}

shoot() { camera capture-pane -e -p | "$python" "$parts/draw.py" "$1" "$2"; }

cd "$root/shop"
private git config --global user.name Demo
private git config --global user.email demo@example.invalid
private git init --quiet --initial-branch main
mkdir src
for file in cart checkout session; do seq -f "let ${file}_%g = 0;" 90 >"src/$file.rs"; done
cp "$parts/tests" .
cp "$parts/mission.yaml" .mission.yaml
private git add .
private git commit --quiet --message "Open the shop"
