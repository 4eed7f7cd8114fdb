"""The installed package, and the examples that are built on it."""

import copy
import importlib.metadata
import importlib.util
import operator
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from functions import axpy, rms_norm
from numpy.testing import assert_array_equal

import weft

ROOT = Path(__file__).parents[2]


def run_example(name, **settings):
    pytest.importorskip("torch")
    command = [sys.executable, ROOT / "examples" / name]
    return subprocess.check_output(command, env={**os.environ, **settings}, text=True, timeout=600)


def test_reports_its_version_and_backend():
    assert weft.__version__ == importlib.metadata.version("weft-gpu")
    config = Path(weft.extension.cmake_dir(), "weft-config.cmake").read_text()
    assert f'set(weft_BACKEND "{weft.backend}")' in config


def test_the_wheel_has_the_stable_abi_and_its_notice():
    assert ("abi3" in Path(weft._core.__file__).name) == (sys.version_info >= (3, 12))
    files = importlib.metadata.files("weft-gpu")
    notice = next(file for file in files if file.name == "NOTICE").read_text()
    assert "fmt" in notice and "xxHash" in notice


def test_pips_nvrtc_is_found_before_the_toolkits(tmp_path):
    def plans_clusters(release):
        folder = tmp_path / release / "nvidia/cuda_nvrtc/lib"
        folder.mkdir(parents=True)
        (folder / "libnvrtc.so.12").touch()
        (folder / f"libnvrtc-builtins.so.{release}").touch()
        program = (
            f"import sys; sys.path.insert(0, {str(tmp_path / release)!r}); import numpy, weft;"
            "x = numpy.ones((512, 65536), 'float32');"
            "print(weft.Fusion(lambda x: weft.softmax(x, 1)).explain(x, target='sm_90'))"
        )
        return "cluster" in subprocess.check_output([sys.executable, "-c", program], text=True)

    # A plan shows which NVRTC was found without opening it, since 12.0 has no clusters.
    assert plans_clusters("12.6")
    assert not plans_clusters("12.0")


def test_the_stub_lists_the_librarys_dtypes():
    stub = (ROOT / "python/weft/_core.pyi").read_text()
    listed = re.findall(r"^    (\w+) = (\d+)$", stub, re.MULTILINE)
    assert listed == [(dtype.name, str(dtype.value)) for dtype in weft.DType]


def test_the_flags_for_nvcc_are_the_cmake_packages():
    if weft.backend != "CUDA":
        pytest.skip("the backend is not CUDA")
    targets = Path(weft.extension.cmake_dir(), "weft-targets.cmake").read_text()
    flags = re.search(r"NVIDIA>:(--.*?)>[;\"]", targets.replace(r"\$<COMMA>", ","))[1]
    assert weft.extension.gpu_flags() == ["-std=c++20", *flags.split(";")]


def test_pytorch_can_be_imported_after_weft():
    pytest.importorskip("torch")
    command = [sys.executable, "-c", "import weft, torch; print(torch.ones(1).item())"]
    assert subprocess.check_output(command) == b"1.0\n"


def samples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_manuals_samples_run():
    first, method = samples_in("python.md")
    names = {}
    exec(first, names)
    exec(method, names)
    np.testing.assert_allclose(names["Norm"]()(np.full(4, 3.0)), 1, rtol=1e-6)
    assert names["y"].tolist() == [[-1, 2], [3, -0.5]]
    assert names["sums"].tolist() == [1, 2.5]

    torch = names["torch"] = pytest.importorskip("torch")
    exec("".join(samples_in("training.md")), names)
    torch.testing.assert_close(names["dweight"], names["weight"].grad)

    exec(samples_in("quantisation.md")[0], names)
    assert (names["elements"].shape, names["scales"].shape) == ((200, 128), (2048,))

    names |= {"x": torch.tensor([2.0]), "y": torch.tensor([1.0])}
    exec(samples_in("porting.md")[0], names)
    assert names["z"].item() == 6


def test_the_tutorial_gives_what_it_says():
    pytest.importorskip("torch")
    names = {}
    exec("".join(samples_in("tutorial-python.md")), names)
    for found in (*names["y"], names["gain"].grad):
        np.testing.assert_allclose(found.tolist(), [-2.45, 0, 2.45], atol=1e-3)
    assert names["halvings"].tolist() == [[0, 1, 1], [3, 4, 4]]


def test_the_example_decodes_four_bit_weights():
    assert "the right weights" in run_example("four_bit_weights.py")


def test_the_reference_is_current():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/write_reference.py"], text=True)
    assert printed == (ROOT / "docs/python-reference.md").read_text()


def test_the_forms_of_cupys_kernels_run(arrays):
    names = {"weft": weft}
    exec(samples_in("porting.md")[1].partition("# weft")[2], names)
    x = arrays([3.0, 4.0])
    assert names["axpy"](x, x, 2).tolist() == [9, 12]
    assert names["norm"](x).item() == 5


def test_a_pytorch_extension_builds_and_runs(tmp_path):
    printed = run_example("torch_extension/run.py", TORCH_EXTENSIONS_DIR=tmp_path)
    assert "correct" in printed


@pytest.mark.parametrize("is_in_project", [False, True])
def test_hipify_changes_no_installed_file(tmp_path, is_in_project):
    hipify = pytest.importorskip("torch.utils.hipify.hipify_python").hipify
    project = tmp_path / "project"
    include = (project if is_in_project else tmp_path) / "environment" / "include"
    shutil.copytree(weft.extension.include_dir(), include)
    project.mkdir(exist_ok=True)
    source = project / "swish.cu"
    source.write_text("#include <weft/weft.hpp>\ncudaStream_t stream;\n")

    def contents():
        return {path: path.read_bytes() for path in include.rglob("*") if path.is_file()}

    before = contents()
    # These are the arguments of cpp_extension's load() and CUDAExtension().
    results = hipify(
        project_directory=str(project),
        output_directory=str(project),
        header_include_dirs=[str(include)],
        includes=[str(project / "*")],
        extra_files=[str(source)],
        is_pytorch_extension=True,
        hipify_extra_files_only=is_in_project,
    )
    assert "hipStream_t" in Path(results[str(source)].hipified_path).read_text()
    assert [path for path, text in contents().items() if before.get(path) != text] == []
    assert contents().keys() == before.keys()


def test_workspace_comes_from_pytorchs_allocator():
    torch = pytest.importorskip("torch")
    on_gpu = torch.cuda.is_available() and weft.backend != "HOST"
    x = torch.ones(512, 512, device="cuda" if on_gpu else "cpu")
    y = torch.empty_like(x)
    centre = weft.Fusion(lambda x: x - weft.mean(x, 0) - weft.mean(x - weft.mean(x, 0), 1)[:, None])
    centre(x, out=y)
    with torch.profiler.profile(profile_memory=True) as profile:
        centre(x, out=y)
    sizes = [event.cpu_memory_usage + event.device_memory_usage for event in profile.events()]
    assert max(sizes, default=0) >= 512 * 4
    assert sum(sizes) == 0
    assert not y.any()


def test_two_ranks_share_one_cache(tmp_path):
    printed = run_example("distributed.py", WEFT_CACHE_DIR=tmp_path)
    assert re.search(r"rank 0: correct, [1-9] compiled, 0 from the cache", printed)
    assert re.search(r"rank 1: correct, 0 compiled, [1-9] from the cache", printed)


def test_functions_can_be_pickled_and_copied_with_the_model_that_holds_them():
    x = np.array([3.0, 4.0])
    difference = "template <class T> T f(T a, T b) { return a - b; }"
    calls = [
        (axpy, (2, x, x)),
        (weft.JitReduce("sum", compute_type="f32"), (x,)),
        (rms_norm, (x, x)),
        (weft.Fusion(operator.sub, fast_math=True), (x, 1)),
    ]
    if importlib.util.find_spec("torch"):
        calls.append((weft.jiterator._create_jit_fn(difference, b=1.0), (x,)))
    for function, inputs in calls:
        for twin in (pickle.loads(pickle.dumps(function)), copy.deepcopy(function)):
            assert_array_equal(twin(*inputs), function(*inputs), strict=True)
