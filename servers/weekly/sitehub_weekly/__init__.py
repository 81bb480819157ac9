"""The `weekly` kind of site, a newsletter's archive: a folder of Markdown, one file for each issue."""

from sitehub_weekly.source import WeeklySource

__all__ = ["WeeklySource"]
