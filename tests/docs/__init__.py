"""The README and docs/, checked against the built program."""
