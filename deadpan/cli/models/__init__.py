"""The subcommands of `deadpan model`. Each module lists its own in `COMMANDS`."""
