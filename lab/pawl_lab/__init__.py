"""Test hosts in network namespaces, and the operator's tool for a running Pawl."""


class LabError(Exception):
    """A failure whose message tells the user all that they need."""


class UnavailableError(LabError):
    """What was asked for cannot be done on these machines."""
