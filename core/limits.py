"""Limits on input. Each lies well above real use, and keeps time, memory and arithmetic bounded."""

# Text files
MAX_TEXT_BYTES = 16 * 2**20
MAX_TOML_BYTES = 2**20
MAX_DESIGN_BYTES = 128 * 2**10
MAX_NESTING = 32

# Chips
MAX_PARTS = 64
MAX_CORES = 4096
MAX_DIES = 64
MAX_NAME_LENGTH = 100
MAX_NOTE_LENGTH = 1000
