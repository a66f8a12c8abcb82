"""What a user or an operator can see of the running program."""
