"""The few Windows calls that the standard library lacks."""

import ctypes
import sys
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

import msvcrt  # noqa: E402

_SECONDS_BEFORE_1970 = 11_644_473_600  # Windows counts from 1601.
_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x80, 7, 3
_THE_ENTRY_ITSELF = 0x02200000  # also if it is a folder or a link
_KERNEL32 = ctypes.WinDLL("kernel32", use_last_error=True)
_HANDLE, _DWORD, _BOOL, _POINTER = wintypes.HANDLE, wintypes.DWORD, wintypes.BOOL, ctypes.c_void_p

ConsoleHandler = ctypes.WINFUNCTYPE(_BOOL, _DWORD)


def _check(result: Any, function: Any, arguments: Any) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _bind(name: str, returns: Any, *takes: Any) -> Any:
    function = getattr(_KERNEL32, name)
    function.restype, function.argtypes, function.errcheck = returns, takes, _check
    return function


create_job = _bind("CreateJobObjectW", _HANDLE, _POINTER, wintypes.LPCWSTR)
configure_job = _bind("SetInformationJobObject", _BOOL, _HANDLE, ctypes.c_int, _POINTER, _DWORD)
query_job = _bind("QueryInformationJobObject", _BOOL, _HANDLE, ctypes.c_int, _POINTER, _DWORD, _POINTER)
assign_to_job = _bind("AssignProcessToJobObject", _BOOL, _HANDLE, _HANDLE)
terminate_job = _bind("TerminateJobObject", _BOOL, _HANDLE, wintypes.UINT)
open_process = _bind("OpenProcess", _HANDLE, _DWORD, _BOOL, _DWORD)
close_handle = _bind("CloseHandle", _BOOL, _HANDLE)
create_event = _bind("CreateEventW", _HANDLE, _POINTER, _BOOL, _BOOL, wintypes.LPCWSTR)
open_event = _bind("OpenEventW", _HANDLE, _DWORD, _BOOL, wintypes.LPCWSTR)
set_event = _bind("SetEvent", _BOOL, _HANDLE)
add_console_handler = _bind("SetConsoleCtrlHandler", _BOOL, _POINTER, _BOOL)
_set_file_time = _bind("SetFileTime", _BOOL, _HANDLE, _POINTER, _POINTER, _POINTER)
_open_file = _bind("CreateFileW", _HANDLE, wintypes.LPCWSTR, _DWORD, _DWORD, _POINTER, _DWORD, _DWORD, _HANDLE)
_describe_file = _bind("GetFileInformationByHandleEx", _BOOL, _HANDLE, ctypes.c_int, _POINTER, _DWORD)


def wait_for(handle: int) -> None:
    _KERNEL32.WaitForSingleObject(_HANDLE(handle), _DWORD(0xFFFFFFFF))


def set_modified(descriptor: int, moment: float) -> None:
    ticks = ctypes.c_uint64(int((moment + _SECONDS_BEFORE_1970) * 10**7))
    _set_file_time(msvcrt.get_osfhandle(descriptor), None, None, ctypes.byref(ticks))


def change_time_ns(path: str) -> int:
    """When the file or any of its dates was last written. Python's `st_ctime` is its creation."""
    handle = _open_file(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _THE_ENTRY_ITSELF, None)
    if handle == _HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        _describe_file(handle, _FileDates.CLASS, ctypes.byref(dates := _FileDates()), ctypes.sizeof(dates))
    finally:
        close_handle(handle)
    return int(dates.changed) * 100 - _SECONDS_BEFORE_1970 * 10**9


def resume_process(handle: int) -> None:
    if status := ctypes.WinDLL("ntdll").NtResumeProcess(_HANDLE(handle)):
        raise OSError(f"NtResumeProcess failed with {status:#x}")


class _FileDates(ctypes.Structure):
    """FILE_BASIC_INFO."""

    CLASS = 0
    _fields_ = (("others", ctypes.c_int64 * 3), ("changed", ctypes.c_int64), ("attributes", _DWORD))


class JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which we set only the flags."""

    CLASS = 9
    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", _DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", _DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority", _DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class JobAccounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    CLASS = 1
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", _DWORD),
        ("total", _DWORD),
        ("active", _DWORD),
        ("terminated", _DWORD),
    )
