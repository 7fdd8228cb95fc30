# Running steps that may fail without ending the command, two at a time if need be.

# A line NAME=STATUS for each step that has ended.
readonly outcomes=$reports/outcomes

forget_outcomes() {
    rm -rf "$reports"
    mkdir -p "$reports"
}

# step NAME COMMAND...
step() {
    local status=0 started=$SECONDS
    say "$1"
    "${@:2}" || status=$?
    echo "$1=$status" >>"$outcomes"
    say "$1 took $((SECONDS - started)) s"
}

# await_step NAME: waits for a step on the other side of `meanwhile`, and fails if that did.
await_step() {
    until grep -qs "^$1=" "$outcomes" || [[ ! -d /proc/${background:-$$} ]]; do sleep 0.2; done
    grep -qsx "$1=0" "$outcomes"
}

end_tree() {
    local child children
    children=$(cat "/proc/$1"/task/*/children 2>/dev/null) || true
    kill "$1" 2>/dev/null || true
    for child in $children; do end_tree "$child"; done
}

# meanwhile COMMAND...: starts it in the background, on the cycles that the foreground leaves while
# it waits for downloads or timers. Its output is kept for catch_up.
meanwhile() {
    { renice -n 19 -p "$BASHPID" >/dev/null; "$@"; } &>"$reports/meanwhile.log" &
    background=$!
    trap 'end_tree "$background"' EXIT
}

catch_up() {
    tail --lines=+1 --follow --sleep-interval=0.2 --pid="$background" "$reports/meanwhile.log"
    wait "$background" || echo "background=$?" >>"$outcomes"
    trap - EXIT
}
