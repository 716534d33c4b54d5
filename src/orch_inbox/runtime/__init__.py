"""What every command runs with, whichever front end called it: its context, its options and its envelope."""
