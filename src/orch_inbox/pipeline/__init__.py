"""The seven-phase pipeline. All that it does is said in plan.toml; this starts it, and shows how far it has come."""

import os

PLAN = os.path.join(os.path.dirname(__file__), "plan.toml")
PRESETS = os.path.join(os.path.dirname(__file__), "presets")
SPEC = "artifacts/spec.md"
STATE = "artifacts/memory/demo-state.json"
TEAM_STATE = "artifacts/sessions/team-state.json"

INTERVIEW = "interview"
PHASES = ("plan", "architect", "implement", "review", "e2e", "doc", "deploy")
CONFIRMED = "confirmed"
