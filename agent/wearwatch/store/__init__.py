"""SQLite: the journal, checkpoints, history, alarms and the outbox."""
