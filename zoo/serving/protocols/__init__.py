"""A module for each protocol. One reads a request, asks the service, and words the answer."""
