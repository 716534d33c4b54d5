# What a loop runs for a thread. It notes each deed in the folder $1 first; the thread's last digit says how it ends.
deeds=$1/$ORCH_THREAD
note() { echo "$1 $(date +%s%3N)" >> "$deeds" || exit 1; }

note started
case $(git symbolic-ref --quiet --short HEAD) in orch/*)
  [ -s "$ORCH_THREAD" ] || echo "$ORCH_THREAD" > "$ORCH_THREAD" || exit 1
  note edited
esac
case $ORCH_THREAD in
  *[0-2]) exit 1 ;;
  *[3-4]) grep -q asked "$deeds" || { note asked; exec inbox ask --json --prompt "Go on with $ORCH_THREAD?"; } ;;
  *[5-6]) note succeeded; exec inbox done --json --summary "Finished $ORCH_THREAD" ;;
  *[7-9]) sleep 0.5 ;;
esac
note succeeded
echo "Finished $ORCH_THREAD"
