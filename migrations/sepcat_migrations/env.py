"""Alembic's entry point. A URL never passes through its configuration, where a `%` would break it."""

from alembic import context

from sepcat.store.database import Database
from sepcat.store.migrate import run_migrations

run_migrations(context.config.attributes.get("database") or Database(context.config.get_main_option("sqlalchemy.url")))
