"""Turns the results of measure.py into the tables and charts of docs/performance.md."""
