import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import numpy as np
from numpy.testing import assert_array_equal

import weft

# The compiler goes on only once the main thread has answered it, which needs the GIL.
WAITING_COMPILER = """#!/bin/sh
touch "$FOLDER/asked"
until [ -e "$FOLDER/answered" ]; do sleep 0.01; done
exec c++ "$@"
"""

ANSWERING_PROGRAM = """
import os, pathlib, threading, time, numpy, weft
folder = pathlib.Path(os.environ["FOLDER"])
function = weft.JitMap("f", "template <class T> T f(T v) { return v + 1; }")
caller = threading.Thread(target=lambda: print(function(numpy.ones(1))))
caller.start()
while caller.is_alive() and not (folder / "asked").exists():
    time.sleep(0.01)
(folder / "answered").touch()
"""


def run_with_a_waiting_compiler(program, tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text(WAITING_COMPILER)
    compiler.chmod(0o700)
    settings = {
        "FOLDER": tmp_path,
        "WEFT_CACHE_DIR": tmp_path / "cache",
        "WEFT_HOST_COMPILER": compiler,
    }
    return subprocess.check_output(
        [sys.executable, "-c", program], env={**os.environ, **settings}, timeout=120
    )


def test_other_threads_run_during_a_compile(tmp_path):
    assert run_with_a_waiting_compiler(ANSWERING_PROGRAM, tmp_path) == b"[2.]\n"


def test_threads_share_one_trace(arrays):
    traces = []

    @weft.fuse
    def slow_to_trace(x, k):
        traces.append(x.ndim)
        # Lets the other threads take the GIL and reach the trace.
        sleep(0.05)
        return x * k

    x = arrays(np.arange(100.0))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda k: slow_to_trace(x, k), range(32)))
    assert traces == [1]
    for k, result in enumerate(results):
        assert_array_equal(arrays.values(result), k * np.arange(100.0))


FORK_DURING_A_COMPILE = """
import os, pathlib, threading, time, numpy, weft
folder = pathlib.Path(os.environ["FOLDER"])
function = weft.fuse(lambda v: v + 1)
caller = threading.Thread(target=function, args=[numpy.ones(1)])
caller.start()
while caller.is_alive() and not (folder / "asked").exists():
    time.sleep(0.01)
if os.fork() == 0:
    (folder / "answered").touch()
    print(function(numpy.ones(1)), flush=True)
    os._exit(0)
os.wait()
"""

FORK_AFTER_OPENMP = """
import ctypes, os, numpy
work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL).GOMP_parallel(work, None, 2, 0)
if os.fork() == 0:
    import weft
    print(weft.fuse(lambda v: v + 1)(numpy.ones(1 << 20))[-1:], flush=True)
    os._exit(0)
os.wait()
"""


def test_the_child_of_a_fork_compiles_what_its_parent_had_started_on(tmp_path):
    assert run_with_a_waiting_compiler(FORK_DURING_A_COMPILE, tmp_path) == b"[2.]\n"


def test_the_child_of_a_fork_does_not_wait_for_another_librarys_threads():
    settings = {**os.environ, "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FORK_AFTER_OPENMP]
    assert subprocess.check_output(command, env=settings, timeout=120) == b"[2.]\n"
