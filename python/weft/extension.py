"""What C++ code, such as a PyTorch extension, needs to build against this package's weft."""

from pathlib import Path

from weft import _core

_PREFIX = Path(_core.__file__).parent


def include_dir() -> str:
    """Returns the folder that holds weft's headers."""
    return str(_PREFIX / "include")


def library() -> str:
    """Returns the path of weft's shared library."""
    return str(_PREFIX / "lib" / "libweft.so")


def cmake_dir() -> str:
    """Returns the `weft_DIR` for `find_package(weft)`."""
    return str(_PREFIX / "lib" / "cmake" / "weft")


def cxx_flags() -> list[str]:
    """Returns the flags for the host's C++ compiler."""
    return ["-std=c++20"]


def gpu_flags() -> list[str]:
    """Returns the flags for nvcc or HIP's clang, whichever this build's backend takes."""
    if _core.backend != "CUDA":
        return cxx_flags()
    # Without the last two, nvcc turns a call to a host-only function into an empty kernel.
    lambdas = [
        "--extended-lambda",
        "--expt-relaxed-constexpr",
        "--diag-error=20011,20013,20014,20015",
    ]
    return cxx_flags() + lambdas


def link_flags() -> list[str]:
    """Returns the flags that link to weft's shared library, and find it at run time."""
    folder = _PREFIX / "lib"
    # The last flag keeps the interpreter's own C++ library ahead of the system's.
    return [f"-L{folder}", "-lweft", f"-Wl,-rpath,{folder}", "-Wl,--disable-new-dtags"]
