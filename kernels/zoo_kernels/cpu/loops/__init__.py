"""The CPU kernels, in Numba. Importing a module here imports Numba, which only compiling needs.

A kernel takes a pointer to its call, as `encoding` lays it out, and returns 0 or an error. Addresses are integers and
strides are in bytes. Nothing here allocates, raises or calls Python, so the machine code runs without Numba.
"""
