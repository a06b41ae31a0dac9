#!/bin/sh
# The plugin's entry point, for TPM or run-shell. It finds the binary, or builds it in the
# background, and `mission tmux-init` does the rest.
set -u

plugin=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
release=$plugin/target/release/mission
log=$plugin/build.log

# While tmux reads its config no client is attached yet, so the message waits for the first.
say() {
  tmux set -g @mission-message "mission: $1"
  show="display-message -d 8000 '#{@mission-message}'; set-hook -gu 'client-attached[6478]'"
  # In this order, so that a client which attaches meanwhile is not missed.
  tmux set-hook -g 'client-attached[6478]' "$show"
  if [ -n "$(tmux list-clients 2>/dev/null)" ]; then
    echo "$show" | tmux source-file -
  fi
}

# Sets up tmux with the first of these programs that exists, and fails if none does.
load() {
  for binary; do
    [ -x "$binary" ] || continue
    complaint=$("$binary" tmux-init 2>&1 >/dev/null) || :
    [ -z "$complaint" ] || say "$complaint"
    return 0
  done
  return 1
}

load_built() {
  load "$release" "$plugin/target/debug/mission"
}

build() {
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if ! command -v cargo >/dev/null; then
    say "cargo is needed to build the plugin; install Rust, then reload tmux's config"
    return
  fi
  say "building in the background, which takes a few minutes"
  if cd "$plugin" && cargo build --release --locked --target-dir target >"$log" 2>&1; then
    say "built"
    load_built
  else
    say "the build failed; see $log"
  fi
}

is_outdated() {
  [ -x "$release" ] &&
    [ -n "$(cd "$plugin" && find src proto tmux Cargo.lock -type f -newer "$release" | head -n 1)" ]
}

load "$(command -v mission)" && exit
if ! load_built || is_outdated; then
  # run-shell waits until every copy of its output is closed.
  exec </dev/null >/dev/null 2>&1
  build &
fi
