"""Our own exceptions. Wrong values raise ValueError, and wrong types TypeError."""

__all__ = ["Cancelled", "DeviceError", "FileError", "OutOfMemory"]


class DeviceError(RuntimeError):
    """A device is missing, lacks a feature or has failed."""


class OutOfMemory(DeviceError):
    """The device is full, or the call would pass its ``memory_limit``. A smaller call may still work."""


class FileError(OSError, ValueError):
    """A file cannot be read or written, or its content is not what its format says."""


class Cancelled(Exception):
    """The progress callback returned False. The context stays usable, and inputs are untouched.

    An ``out`` array may be partly written. A patched array or a `History` is untouched or fully changed.
    """
