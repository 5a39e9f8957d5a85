"""`python -m zoo`, which is how torchrun starts it."""

from zoo.cli import main

main()
