"""Real processes under faults. docs/faults.md says what is checked."""
