"""Stands in for PyInstaller's loader module of the same job, which imports ctypes at every start.

That hook redirects libraries that are loaded by name into the bundle, and nothing here loads one so.
"""


def install() -> None:
    pass
