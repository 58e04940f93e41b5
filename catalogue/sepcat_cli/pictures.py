"""Commands that draw pictures and write reports."""

from sepcat_cli.commands import group

app = group()
