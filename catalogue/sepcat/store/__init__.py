"""The SQL catalogue: schema, repositories and the job queue."""
