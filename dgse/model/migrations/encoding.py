"""The encoder of old files."""

from dgse.model.migrations.old import Migration

MIGRATIONS: dict[str, Migration] = {}
