"""The commands, by area. Each module lists its own in `COMMANDS`."""
