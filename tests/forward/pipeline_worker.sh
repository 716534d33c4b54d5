# Plays every role of the seven-phase pipeline, as a worker loop's command. docs/tests/README.md describes it.
. "$FORWARD_RUNNER/helpers.sh"

brief=$(cat)
attempt=$(printf '%s\n' "$brief" | sed -n 's/^# Task [^ ]* of run [^ ]*, attempt \([0-9]*\):.*/\1/p')
attempt=${attempt:-1}
turn=$(echo "${ORCH_TASK}_$attempt" | tr - _)

write() {
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "$2" >"$1"
}

# It learns the paths from the brief alone, as an agent must.
produce() {
  for output in $(printf '%s\n' "$brief" | sed -n 's/^- `\(.*\)` exists\.$/\1/p'); do
    case $output in
      src/) write src/greet.sh 'echo "Hello, $1"' ;;
      tests/*/) write "${output}greet.sh" 'test "$(sh src/greet.sh Ada)" = "Hello, Ada"' ;;
      *) write "$output" "Written by $ORCH_TASK, attempt $attempt." ;;
    esac
  done
  if [ "$ORCH_TASK" = deploy ]; then
    git add --all
    git commit --quiet --message "Add the greeter"
  fi
}

keep "brief_$turn" printf '%s\n' "$brief" >/dev/null
keep "seen_$turn" cat artifacts/memory/demo-state.json >/dev/null
for twist in "$CASE/twists/$ORCH_TASK.$attempt" "$CASE/twists/$ORCH_TASK"; do
  if [ -e "$twist" ]; then
    . "$twist"
    exit
  fi
done
produce
inbox done --summary "Finished $ORCH_TASK"
