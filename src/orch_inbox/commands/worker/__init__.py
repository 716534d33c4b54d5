"""The commands of `inbox`."""
