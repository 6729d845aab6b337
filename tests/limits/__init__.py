"""Hostile input under caps on memory and time, which a sanitised binary cannot run under."""
