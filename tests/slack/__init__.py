"""A regular package, so that it is found before the `slack` that slack_sdk installs."""
