"""Long jobs over lines of text, which go on after a kill and can be shared among the processes of torchrun."""
