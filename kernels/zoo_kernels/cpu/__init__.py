"""The compiled CPU kernels, and tapes of calls to them.

loops/, tiles         the kernels' source, which only `building` imports
building, library     compiling that to machine code, and keeping the code between runs
encoding              how a call is laid out in memory
calls, matrix         each kernel as a function of tensors, which runs at once or is recorded
screen                the generator's best tokens from a preview of the vocabulary
training              those that training calls, with their gradients
recording, lowering/  turning PyTorch code into such calls
tape, rows            replaying recorded calls for many sentences or hypotheses, with no Python in between
team                  idle cores as helpers in a tape's large products
"""
