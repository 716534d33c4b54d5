# The check of a landing run. Two files do not go together. Each tree that passes in the queue is noted in the folder $1.
[ -e left ] && [ -e right ] && exit 1
[ -z "$ORCH_THREAD" ] || exit 0
sleep 0.05
tree=$(git rev-parse 'HEAD^{tree}') && touch "$1/$tree"
