"""The Triton kernels. Importing a module here imports Triton, so callers do it only when they launch one."""
