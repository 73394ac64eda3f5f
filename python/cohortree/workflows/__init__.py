"""What `cohortree cluster`, `distances` and `assign` work out, from a file to a result."""
