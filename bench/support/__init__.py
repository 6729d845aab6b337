"""Measuring and reporting, for the benchmarks. See docs/internals/development.md."""

import signal

from .measure import MB, Cost, Measurement, Usage, interleave, measure, median_cost, scratch
from .report import Report

__all__ = [
    "MB", "Cost", "Measurement", "Report", "Usage", "interleave", "measure", "median_cost",
    "scratch",
]

# A shell starts background jobs with SIGINT ignored, and dotnet-trace would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
