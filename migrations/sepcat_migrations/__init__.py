"""The Alembic environment and revisions."""
