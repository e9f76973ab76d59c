"""Lets `python -m chipsandbox.cli` stand in for the command."""

from .main import main

if __name__ == "__main__":
    main()
