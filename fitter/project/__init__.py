"""The workflows joined to a store."""

from fitter.project.project import Project

__all__ = ["Project"]
