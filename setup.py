"""What pyproject.toml cannot say: whether ROS is embedded, and the CMake build of the messages if it is."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()
ROS = ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6", "numpy>=2"]

# The build requirements are installed only where ROS wheels exist. A sourced ROS must not get a second one.
EMBED_ROS = (
    (sys.platform, platform.machine()) == ("linux", "x86_64")
    and not os.environ.get("ROS_DISTRO")
    and not os.environ.get("ROG_WITHOUT_ROS")
)


class WithData(Distribution):
    has_data = Distribution.has_data_files  # The name that editable installs ask for; else they skip the data.


class BuildInterfaces(build_ext):
    """Runs the CMake projects, and ships the `lib/` and `share/` that they install as data files."""

    def run(self) -> None:
        stage = Path(self.build_temp, "stage").resolve()
        shutil.rmtree(self.build_temp, ignore_errors=True)  # Its cache names a build environment that is gone.
        self._install(ROOT, stage, "-DROG_FOR_PIP=ON")
        self._install(ROOT / "cmake/tf2_msgs", stage)
        for generated in stage.glob("lib/python*/site-packages/rog_ros/__init__.py"):
            generated.unlink()
        shipped = [path for folder in ("lib", "share") for path in (stage / folder).rglob("*") if path.is_file()]
        self.distribution.data_files[:] = [
            (str(path.parent.relative_to(stage)), [os.path.relpath(path)])
            for path in shipped
            if not any(part == "__pycache__" or part.endswith(".egg-info") for part in path.parts)
        ]

    def get_outputs(self) -> list[str]:
        return []

    def _install(self, source: Path, stage: Path, *options: str) -> None:
        prefix = str(Path(find_spec("ament_package").origin).parents[4])
        env = os.environ | {"CMAKE_PREFIX_PATH": prefix, "AMENT_PREFIX_PATH": prefix}
        build = stage.with_name(source.name)
        configure = ["-S", source, "-B", build, "-G", "Ninja", "-Wno-dev", "-DCMAKE_BUILD_TYPE=Release", *options]
        configure += [f"-DCMAKE_INSTALL_PREFIX={stage}", f"-DPython3_EXECUTABLE={sys.executable}"]
        subprocess.run(["cmake", *configure], env=env, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "install"], env=env, check=True)


requirements = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
if EMBED_ROS:
    setup(
        install_requires=requirements + ROS,
        ext_modules=[Extension("rog_ros.interfaces", [])],  # Makes the wheel specific to this platform.
        distclass=WithData,
        cmdclass={"build_ext": BuildInterfaces},
        data_files=[("share/rog_ros", ["package.xml"])],
    )
else:
    setup(install_requires=requirements)
