# What a loop runs for a thread. It notes each deed in the folder $1 first; the thread's last digit says how it ends.
deeds=$1/$ORCH_THREAD
note() { echo "$1 $(date +%s%3N)" >> "$deeds" || exit 1; }

note started
case $(git symbolic-ref --quiet --short HEAD) in orch/*)
  [ -s "$ORCH_THREAD" ] || echo "$ORCH_THREAD" > "$ORCH_THREAD" || exit 1
  note edited
  case $ORCH_RUN in lead[34]-*)  # in a landing run, it gets in the others' way, or repairs what was sent back
    case $ORCH_THREAD in *[0-3]?) echo "by $ORCH_THREAD" > shared ;; *[4-6]?) touch left ;; *[7-9]?) touch right ;; esac
    ! grep -qs '<<<<<<<' shared || echo "by $ORCH_THREAD" > shared
    [ ! -e left ] || rm -f right
  esac
esac
case $ORCH_THREAD in
  *[0-2]) exit 1 ;;
  *[3-4]) grep -q asked "$deeds" || { note asked; exec inbox ask --json --prompt "Go on with $ORCH_THREAD?"; } ;;
  *[5-6]) note succeeded; exec inbox done --json --summary "Finished $ORCH_THREAD" ;;
  *[7-9]) sleep 0.5 ;;
esac
note succeeded
echo "Finished $ORCH_THREAD"
case $ORCH_TASK$ORCH_THREAD in *.review-*[0-3]?) echo "VERDICT: changes" ;; *.review-*) echo "VERDICT: approve" ;; esac
