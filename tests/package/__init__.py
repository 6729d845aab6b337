"""Commands run on files. No .NET process is examined."""
