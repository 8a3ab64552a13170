"""Temperature forecasts that are learnt online, and alarms before a limit is reached."""
