"""Measuring and reporting, for the benchmarks. See docs/development.md."""

from .measure import MB, Cost, Measurement, Usage, interleave, measure, median_cost, scratch
from .report import Report

__all__ = [
    "MB", "Cost", "Measurement", "Report", "Usage", "interleave", "measure", "median_cost",
    "scratch",
]
