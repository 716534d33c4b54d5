"""Questions to a person, posted to Slack and answered from there."""
