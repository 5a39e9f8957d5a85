"""`python -m zoo`, which is how torchrun starts it."""

from zoo.cli import main

if __name__ == "__main__":  # A worker process imports this again.
    main()
