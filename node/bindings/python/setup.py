"""Has CMake build the native module and the node library, unless $WIPECAST_NATIVE_MODULE names one that is built."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parents[3]


def version() -> str:
    found: list[str] = re.findall(r"project\(wipecast VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return found[0]


def build_module(folder: Path) -> Path:
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_UNITY_BUILD=ON",
                    "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "-DWIPECAST_BUILD_PROGRAMS=OFF", "-DWIPECAST_INSTALL=OFF",
                    "-DWIPECAST_BUILD_PYTHON=ON", f"-DWIPECAST_PYTHON={sys.executable}"], check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "--build", folder, "--target", "wipecast_python", "--parallel", jobs], check=True)
    return folder / "bindings/python/wipecast/_native.abi3.so"


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(os.environ.get("WIPECAST_NATIVE_MODULE") or build_module(Path(self.build_temp)), target)


setup(version=version(), ext_modules=[Extension("wipecast._native", sources=[], py_limited_api=True)],
      cmdclass={"build_ext": BuildWithCMake}, options={"bdist_wheel": {"py_limited_api": "cp310"}})
