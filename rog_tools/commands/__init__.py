"""The subcommands of `rog`. Each imports the heavy libraries only when it runs."""
