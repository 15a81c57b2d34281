"""The errors a user can cause and mend. The command line prints them without a traceback."""


class GpuBorutaError(Exception):
    """Base of the errors below."""


class InputError(GpuBorutaError, ValueError):
    """The table, the target or an option cannot be used as given."""


class DeviceError(GpuBorutaError, RuntimeError):
    """The GPU that was asked for cannot run the job."""


class TooLargeError(GpuBorutaError, MemoryError):
    """The job needs more memory than is free."""
