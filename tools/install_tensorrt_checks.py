"""Install what lets the tests check the TensorRT code without a GPU, into the folder given.

`rtx/` is TensorRT-RTX, which builds engines on any machine. `N.json` lists the names and signatures
in the real Python bindings of TensorRT N.
"""

from __future__ import annotations

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

BINDINGS = {
    "8": "tensorrt-bindings==8.6.1",
    "10": "tensorrt-cu12-bindings==10.3.0",
    "11": "tensorrt-cu13-bindings==11.4.0.106",
}
RTX = ("tensorrt-rtx-cu13-libs==1.7.1.116", "tensorrt-rtx-cu13-bindings==1.7.1.116")


def _install(folder: Path, *requirements: str) -> bool:
    options = ["-q", "--disable-pip-version-check", "--only-binary=:all:", "--no-deps"]
    command = [sys.executable, "-m", "pip", "install", *options, "--target", str(folder)]
    if failed := subprocess.call([*command, *requirements]):
        print(f"{requirements[0]} has no wheel for this machine; its tests will be skipped.")
    return not failed


def _satisfy_linker(folder: Path) -> None:
    """Write empty libraries that define what the bindings import from TensorRT proper."""
    module = str(next(folder.glob("*/tensorrt.so")))
    libraries = re.findall(
        r"\[(libnv\S+)\]", subprocess.check_output(["readelf", "-d", module], text=True)
    )
    undefined = subprocess.check_output(["nm", "-D", "-u", module], text=True)
    symbols = re.findall(r" U (?!_?Py|dl)(\w+)$", undefined, re.MULTILINE)
    source = "".join(f"void *{symbol}(void) {{ return 0; }}\n" for symbol in symbols)
    for library in libraries:
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", str(folder / library)]
        subprocess.run(command, input=source, text=True, check=True)


def _describe(owner: type) -> dict[str, Any]:
    """Map each member to its enum value, its signatures, or whether it can be set."""
    members: dict[str, Any] = {}
    for name, member in inspect.getmembers(owner):
        if isinstance(member, owner):
            members[name] = {"value": int(member)}  # type: ignore[call-overload]
        elif isinstance(member, property):
            members[name] = {"settable": member.fset is not None}
        else:
            found = re.findall(rf"^(?:\d+\. )?{name}\((self.*)\) ->", member.__doc__ or "", re.M)
            members[name] = {"signatures": found}
    return members


def _print_api(module_name: str) -> None:
    trt = import_module(module_name)
    classes = {**dict(inspect.getmembers(trt, inspect.isclass)), "Severity": trt.ILogger.Severity}
    api = {name: _describe(owner) for name, owner in classes.items()}
    print(json.dumps({"version": trt.__version__, "classes": api}))


def main(target: Path) -> None:
    """Fill `target`."""
    shutil.rmtree(target / "rtx", ignore_errors=True)
    target.mkdir(parents=True, exist_ok=True)
    _install(target / "rtx", *RTX)
    for major, requirement in BINDINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            if _install(Path(folder), requirement):
                _satisfy_linker(Path(folder))
                environment = {**os.environ, "PYTHONPATH": folder, "LD_LIBRARY_PATH": folder}
                command = [sys.executable, __file__, "--print-api", "tensorrt_bindings"]
                api = subprocess.check_output(command, env=environment)
                (target / f"{major}.json").write_bytes(api)


if __name__ == "__main__":
    if sys.argv[1] == "--print-api":
        _print_api(sys.argv[2])
    else:
        main(Path(sys.argv[1]))
