"""Helpers for running a small office."""
