#!/bin/sh
# Plays the cases in docs/tests/orch-skill, or those named, against the assets. See docs/tests/README.md.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
[ -x "$python" ] || python=${PYTHON:-python3}
exec "$python" "$root/tests/forward/run.py" orch "$@"
