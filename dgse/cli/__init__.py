"""The command line. Each command imports the heavy packages only once it runs."""
