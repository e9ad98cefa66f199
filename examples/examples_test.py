"""Builds and runs the examples and the starter plugin against the installed package."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """The installation prefix, moved after installing to test that the package is relocatable."""
    package_directory = tmp_path_factory.mktemp("package")
    subprocess.run(
        ["cmake", "--install", build, "--prefix", package_directory / "original"], check=True
    )
    moved_prefix = (package_directory / "original").rename(package_directory / "moved")
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-index",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            moved_prefix / "site",
            moved_prefix / "share/autoscan/python",
        ],
        check=True,
    )
    return moved_prefix


@pytest.fixture
def shell(prefix, tmp_path):
    environment = {
        **os.environ,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PYTHONPATH": f"{prefix}/site",
        "PYTHON": sys.executable,
        "PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig",
        "EXAMPLES": f"{prefix}/share/autoscan/examples",
    }

    def run(command, status=0):
        result = subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def read_findings(output_directory):
    return json.loads((Path(output_directory) / "report.json").read_text())["findings"]


def test_opencl_example_fails_until_corrected(shell):
    command = "autoscan run --ops Softmax --seed 1 --backends opencl:kernels=$EXAMPLES/opencl"
    assert "input = [-128]" in shell(command, status=1)
    assert "2,000 ok" in shell(command + ":build=-DMENDED")


def test_plugin_example_runs_under_ctest(shell, tmp_path):
    shell("cmake -S $EXAMPLES/plugin -B build && cmake --build build")
    shell("ctest --test-dir build -R mended")
    shell("ctest --test-dir build -R faulty", status=8)
    assert [
        finding["case"]["inputs"][0]["shape"]
        for finding in read_findings(tmp_path / "build/faulty")
    ] == [[5]]


def test_python_example_fails_until_corrected(shell):
    command = """autoscan run --ops AveragePool --seed 1 --backends "pipe:command='$PYTHON $EXAMPLES/python/mean_pool.py{}'" """
    assert "count_include_pad == 0" in shell(command.format(""), status=1)
    assert "2,000 ok" in shell(command.format(" --mended"))


def test_starter_plugin_builds_and_passes(shell):
    shell(
        "autoscan new-backend mine && cd mine && cmake -B build && cmake --build build && ctest --test-dir build"
    )
    assert "exists and is not empty" in shell("autoscan new-backend mine", status=2)


def test_finding_includes_sanitizer_report(shell, tmp_path):
    shell("""sed 's|const auto alpha|std::vector<float> row(4); row.data()[x.size() % 5] = 1; &|' $EXAMPLES/starter/backend.cc >b.cc
          c++ -std=c++17 -g -fsanitize=address -shared -fPIC $(pkg-config --cflags autoscan) b.cc -o libb.so""")
    shell(
        "autoscan run --ops LeakyRelu --seed 1 --cases 20 --where 'size(X) < 9' --backends ./libb.so",
        status=1,
    )
    finding = read_findings(tmp_path / "autoscan-out")[0]
    assert finding["kind"] == "out-of-bounds"
    assert "heap-buffer-overflow" in finding["message"] and "b.cc:" in finding["log"]


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("int other;", "does not export autoscan_backend_entry"),
        (
            "int version = 99; void* autoscan_backend_entry(void) { return &version; }",
            "interface version 99",
        ),
    ],
)
def test_invalid_plugin_is_rejected_with_reason(shell, source, expected_message):
    assert expected_message in shell(
        f"echo '{source}' | cc -x c -shared -fPIC - -o libb.so && autoscan run --backends ./libb.so",
        status=3,
    )


SERVER_TEMPLATE = """
import os, numpy as np, autoscan_pipe
print("a banner without a newline", end="", flush=True)
backend = autoscan_pipe.Backend()

@backend.op("Abs", accepts="dtype(X) == 'f32'", layouts=autoscan_pipe.STRIDED)
def absolute(x):
    print("AUTOSCAN 1 1")
    os.write(1, b"from C")
    {}
    return np.abs(x)

@backend.model("Neg")
def negate(model, inputs):
    assert b"Neg" in model
    return -inputs[0]

backend.serve()
"""


@pytest.mark.parametrize(
    ("statement", "expected_kind", "expected_output"),
    [
        ("pass", None, "from C"),
        ("if x.ndim == 2: 1 / 0", "error", "Traceback"),
        ("if x.size == 3: os.abort()", "crash", "SIGABRT"),
        ("x = x.astype(np.float64)", "wrong-shape", "f64"),
        ("np.abs(x, out=x)", "input-modified", "was changed"),
        ("if x.size > 1 and 0 in x.strides: x = x + 1", "wrong-value", "strides(0)"),
    ],
)
def test_pipe_backend_reports_failure_kind(
    shell, tmp_path, statement, expected_kind, expected_output
):
    (tmp_path / "serve.py").write_text(SERVER_TEMPLATE.format(statement))
    command = """autoscan run --ops Abs,Neg --seed 1 --cases 150 --verbose --backends "pipe:command='$PYTHON serve.py'" """
    assert expected_output in shell(command, status=1 if expected_kind else 0)
    assert {finding["kind"] for finding in read_findings(tmp_path / "autoscan-out")} == (
        {expected_kind} if expected_kind else set()
    )


def test_doctor_man_page_and_completion_are_installed(shell, prefix):
    assert "found    headers" in shell("autoscan doctor")
    assert ".SS bench" in (prefix / "share/man/man1/autoscan.1").read_text()
    completion_command = "source <(autoscan completion); COMP_WORDS=(autoscan run --ops Add,Softm); COMP_CWORD=3; _autoscan; echo $COMPREPLY"
    assert shell(completion_command) == "Add,Softmax\n"
