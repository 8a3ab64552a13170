"""The three monitors, behind the one protocol in `protocol.py`."""
