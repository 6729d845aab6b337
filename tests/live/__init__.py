"""Commands run against real runtimes."""
