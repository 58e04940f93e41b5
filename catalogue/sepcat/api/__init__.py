"""The Python API, which `sepcat` exports and the command line calls."""
