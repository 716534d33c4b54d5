"""The harness behind `scripts/chaos`. It knows the product only by its command lines and its tables."""
