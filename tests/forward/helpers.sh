# The functions that a page's shell blocks can call. docs/tests/README.md describes them.
set -eu

try() (
  reply=$REPLIES/$1
  shift
  printf '$ %s\n' "$*"
  status=0
  "$@" >"$reply.out" || status=$?
  echo "$status" >"$reply.exit"
  cat "$reply.out"
)

keep() {
  try "$@"
  [ "$(cat "$REPLIES/$1.exit")" = 0 ]
}

value() { "$FORWARD_PYTHON" -I -S "$FORWARD_RUNNER/replies.py" value "$REPLIES" "$1"; }

check() { "$FORWARD_PYTHON" -I -S "$FORWARD_RUNNER/replies.py" check "$REPLIES" "$1"; }

await() {
  for awaited; do
    until [ -e "$awaited" ]; do sleep 0.05; done
  done
}

# Each process blocks on a pipe, and closing its other end releases them all.
together() (
  gate=$(mktemp -d "$CASE/gate.XXXXXX")/pipe
  mkfifo "$gate"
  exec 8<>"$gate" 9<"$gate"
  started=
  for number in $(seq "$1"); do
    (exec 8>&-; read -r _ <&9 || "$2" "$number") &
    started="$started $!"
  done
  exec 8>&-
  for process in $started; do wait "$process"; done
)

make_repository() {
  git init --quiet --initial-branch main
  git add --all
  git -c user.name=User -c user.email=user@example.com commit --quiet --message Start
}

PIPELINE_WORKER=$FORWARD_RUNNER/pipeline_worker.sh

twist() {
  mkdir -p "$CASE/twists"
  printf '%s\n' "$2" >"$CASE/twists/$1"
}

# The files come first, since `pipeline state` writes them again.
keep_pipeline() {
  keep "${2-}state_file" cat "$1/artifacts/memory/demo-state.json"
  try "${2-}team_file" cat "$1/artifacts/sessions/team-state.json"
  keep "${2-}reply" orch pipeline state --run "$1" --json
  check "${2-}state_file == dict(${2-}reply.data.state, exit=0)"
}
