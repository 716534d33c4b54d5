"""The seven-phase pipeline. Its tasks are data, in plan.toml; this is the little that a plan cannot say."""

import os

PLAN = os.path.join(os.path.dirname(__file__), "plan.toml")
PRESETS = os.path.join(os.path.dirname(__file__), "presets")
SPEC = "artifacts/spec.md"
STATE = "artifacts/memory/demo-state.json"
TEAM_STATE = "artifacts/sessions/team-state.json"
