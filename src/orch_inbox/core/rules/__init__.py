"""The changes that span tables. Each runs inside one transaction, with all that follows from it."""
