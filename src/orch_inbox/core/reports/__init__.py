"""What the database has to tell: to a leader, to a reader of events, to a worker."""
