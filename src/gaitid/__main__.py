"""`python -m gaitid`."""

from gaitid.service.cli.main import main

if __name__ == "__main__":
    main()
