"""Putting the results of code tasks together on one branch."""
