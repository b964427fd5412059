"""Splits as files that training code loads as they are."""
