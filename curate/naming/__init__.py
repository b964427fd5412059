"""Paths and sheets to labels."""
