"""Packages the build, and uses it from outside the checkout. Nothing is installed on this machine."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import ENVIRONMENT, PROGRAMS, ROOT, Case, Program

BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
KEY = "sales/2024 销售"
PROGRAMS_ONLY = ["Boost", "CLI11", "CURL", "SQLite3", "doctest", "nlohmann_json", "prometheus-cpp", "spdlog",
                 "tomlplusplus"]


def run(*command, **variables):
    result = subprocess.run(command, env=ENVIRONMENT | variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, encoding="utf-8", timeout=350)
    assert result.returncode == 0, f"{command} exited with {result.returncode}:\n{result.stdout}"
    return result.stdout


def without(*packages):
    """CMake flags that make it an error to need these packages."""
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages]


def flags_of(*command):
    return set(re.findall(r"^  (?:-h,)?(--[a-z-]+)", run(*command, "--help"), re.MULTILINE))


def commands_of(program):
    return re.findall(r"^  (\w+)", run(program, "--help").split("Commands:")[1].split("\n\n")[0], re.MULTILINE)


class ConsumerCase(Case):
    programs = PROGRAMS

    def consumer(self):
        return shutil.copytree(ROOT / "tests/ecosystem/consumer", self.folder() / "consumer")

    def configure(self, *flags):
        source = self.consumer()
        run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", "-DCMAKE_CXX_FLAGS=-O0", *flags)
        return source / "build"

    def start_broker(self, *flags):
        broker = Program(self, [self.programs / "wipecast-broker", "--listen", "tcp://127.0.0.1:0", "--http", "off",
                                "--store", "memory", "--lease", "1s", *flags])
        return broker.await_log(r"listening on (\S+),")[1]

    def assert_receives(self, program, address):
        receiver = Program(self, [program, address])
        receiver.await_log("ready\n")
        run(self.programs / "wipecast", "--broker", address, "announce", "--wait=accepted", "cube", "update", KEY)
        receiver.await_log(f"received {KEY}\n")


class FromSource(ConsumerCase):
    def assert_only_the_library_is_built(self, build):
        targets = set(re.findall(r"CMakeFiles/([\w-]+)\.dir/", (build / "build.ninja").read_text()))
        self.assertEqual(targets, {"receive", "wipecast_lib", "wipecast_node"})

    def test_fetch_content_builds_a_program_that_receives(self):
        repository = self.folder()
        for name in ("lib", "node", "broker", "tools", "tests"):
            shutil.copytree(ROOT / name, repository / name)
        shutil.copy(ROOT / "CMakeLists.txt", repository)
        for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Copy the working tree"]):
            run("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words,
                GIT_CONFIG_GLOBAL=os.devnull)
        build = self.configure(f"-DREPOSITORY={repository.as_uri()}", "-DCMAKE_UNITY_BUILD=ON",
                               "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", *without(*PROGRAMS_ONLY))
        self.assert_only_the_library_is_built(build)
        run("cmake", "--build", build)
        self.assert_receives(build / "receive", self.start_broker())

    def test_add_subdirectory_adds_only_the_library_and_installs_nothing(self):
        build = self.configure(f"-DSUBDIRECTORY={ROOT}", *without(*PROGRAMS_ONLY))
        self.assert_only_the_library_is_built(build)
        run("cmake", "--install", build, "--prefix", build / "prefix")
        self.assertFalse((build / "prefix").exists())


class Installed(ConsumerCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("cmake", "--install", BUILD, "--prefix", scratch / "first")
        cls.prefix = (scratch / "first").rename(scratch / "moved")
        cls.programs = cls.prefix / "bin"

    def test_find_package_builds_a_program_that_receives(self):
        build = self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", *without("PkgConfig", *PROGRAMS_ONLY))
        run("cmake", "--build", build)
        self.assert_receives(build / "receive", self.start_broker())

    def test_pkg_config_builds_a_program_that_receives(self):
        source = self.consumer()
        flags = run("pkg-config", "--cflags", "--libs", "wipecast",
                    PKG_CONFIG_PATH=str(next(self.prefix.glob("lib*/**/pkgconfig"))))
        run("c++", "-std=c++20", source / "receive.cpp", "-o", source / "receive", *shlex.split(flags))
        self.assert_receives(source / "receive", self.start_broker())

    def test_a_unit_test_builds_on_the_cluster_with_cmake_and_with_pkg_config(self):
        build = self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCOMPONENTS=testing")
        run("cmake", "--build", build, "--target", "unit_test")
        flags = run("pkg-config", "--cflags", "--libs", "wipecast-testing",
                    PKG_CONFIG_PATH=str(next(self.prefix.glob("lib*/**/pkgconfig"))))
        run("c++", "-std=c++20", build.parent / "unit_test.cpp", "-o", build / "by_hand", *shlex.split(flags))
        for program in ("unit_test", "by_hand"):
            self.assertEqual(run(build / program), "settled\n")

    def test_an_unknown_component_is_named(self):
        with self.assertRaisesRegex(AssertionError, 'component "brokr" is missing'):
            self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCOMPONENTS=brokr")

    def test_installing_again_keeps_the_configuration_and_gives_a_sound_unit(self):
        configuration = self.prefix / "etc/wipecast/broker.toml"
        configuration.write_text("# mine\n")
        run("cmake", "--install", BUILD, "--prefix", self.prefix, "--component", "broker")
        self.assertEqual(configuration.read_text(), "# mine\n")
        unit = self.prefix / "lib/systemd/system/wipecast-broker.service"
        self.assertIn(f'ExecStart="{self.programs}/wipecast-broker" --config "{configuration}"', unit.read_text())
        self.assertNotIn(unit.name, run("systemd-analyze", "verify", "--man=no", unit))
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)

    def test_every_command_has_a_man_page_with_all_its_flags(self):
        cli = self.programs / "wipecast"
        self.assertIn("announce", commands_of(cli))
        for program, *command in [[self.programs / "wipecast-broker"], [cli], *([cli, c] for c in commands_of(cli))]:
            page = self.prefix / "share/man/man1" / ("-".join([program.name, *command]) + ".1.gz")
            entries = re.findall(r"^\.TP\n(.*)", gzip.decompress(page.read_bytes()).decode(), re.MULTILINE)
            self.assertEqual(set(re.findall(r"--[a-z-]+", " ".join(entries).replace("\\-", "-"))),
                             flags_of(program, *command), page)

    def complete(self, name, *words):
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wipecast "$1" "${@: -1}" "${@: -2:1}"; '
                  'echo "${COMPREPLY[@]}"')
        completion = self.prefix / "share/bash-completion/completions" / name
        return set(run("bash", "-c", script, completion, self.programs / name, *words).split())

    def test_completion_offers_commands_flags_and_choices(self):
        cli = self.programs / "wipecast"
        self.assertEqual(self.complete("wipecast", ""), set(commands_of(cli)))
        self.assertEqual(self.complete("wipecast", "--broker", "host", "an"), {"announce"})
        self.assertEqual(self.complete("wipecast", "listen", "--"), flags_of(cli, "listen"))
        self.assertEqual(self.complete("wipecast", "listen", "--name", ""), set())
        self.assertEqual(self.complete("wipecast-broker", "--ret"), {"--retain", "--retry-limit"})
        self.assertEqual(self.complete("wipecast-broker", "--sync", ""), {"always", "os"})


class Debian(ConsumerCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch)
        cls.packages = {package.name.split("_")[0]: package for package in scratch.glob("*.deb")}
        cls.root = scratch / "root"
        cls.programs = cls.root / "usr/bin"
        for package in cls.packages.values():
            run("dpkg-deb", "--extract", package, cls.root)

    def test_a_program_built_on_the_packages_receives_from_their_broker_and_from_an_embedded_one(self):
        build = self.configure(f"-DCMAKE_PREFIX_PATH={self.root}/usr", "-DCOMPONENTS=broker")
        run("cmake", "--build", build)
        self.assert_receives(build / "receive", self.start_broker("--config", self.root / "etc/wipecast/broker.toml"))
        self.assert_receives(build / "receive", Program(self, [build / "embed"]).await_log(r"listening on (\S+)\n")[1])

    def test_the_c_example_builds_on_the_packages_with_pkg_config_and_with_cmake(self):
        folder = self.folder()
        shutil.copy(ROOT / "node/examples/c_cache.c", folder)
        modules = next(self.root.glob("usr/lib*/**/pkgconfig"))
        flags = run("pkg-config", "--cflags", "--libs", "wipecast-c", PKG_CONFIG_PATH=str(modules))
        run("cc", folder / "c_cache.c", "-o", folder / "by_hand", *shlex.split(flags), f"-Wl,-rpath,{modules.parent}")
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(app C)\nfind_package(wipecast REQUIRED COMPONENTS c)\n"
            "add_executable(by_cmake c_cache.c)\ntarget_link_libraries(by_cmake wipecast::c)\n")
        run("cmake", "-G", "Ninja", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={self.root}/usr")
        run("cmake", "--build", folder)
        address = self.start_broker()
        for program in "by_hand", "by_cmake":
            said = run("sh", "-c", 'echo "!tea" | "$@"', "-", folder / program, address, os.devnull)
            self.assertIn("settled\n", said)

    def test_the_dependencies_can_be_met_and_cover_every_linked_library(self):
        depends = {name: run("dpkg-deb", "--field", package, "Depends").strip()
                   for name, package in self.packages.items()}
        self.assertRegex(depends.pop("libwipecast-dev"), r"^libzmq3-dev, libwipecast1 \(= [\d.]+\)$")
        self.assertIn("libzmq5", depends["libwipecast1"])
        run("dpkg-checkbuilddeps", "-I", "-d", ", ".join(depends.values()), os.devnull)
        for name in ("wipecast", "wipecast-broker"):
            libraries = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", self.programs / name))
            self.assertIn("libzmq.so.5", libraries)
            declared = {dependency.split()[0] for dependency in depends[name].split(",")}
            files = run("dpkg-query", "--search", *(f"*/{library}" for library in libraries))
            for library in libraries:
                owners = re.findall(rf"^([^:\n]+):.*/{re.escape(library)}$", files, re.MULTILINE)
                self.assertTrue(owners, library)
                names = run("dpkg-query", "--show", "--showformat=${Package} ${Provides} ", *owners)
                self.assertTrue(declared & set(names.replace(",", " ").split()), f"{name} needs {library}")

    def test_the_broker_package_holds_the_service(self):
        control = self.folder() / "control"
        run("dpkg-deb", "--control", self.packages["wipecast-broker"], control)
        self.assertEqual((control / "conffiles").read_text(), "/etc/wipecast/broker.toml\n")
        for script in ("postinst", "prerm", "postrm"):
            self.assertTrue(os.access(control / script, os.X_OK), script)
        self.assertIn('ExecStart="/usr/bin/wipecast-broker" --config "/etc/wipecast/broker.toml"',
                      (self.root / "usr/lib/systemd/system/wipecast-broker.service").read_text())
        self.assertEqual({path.name for path in (self.root / "usr/share/wipecast").iterdir()},
                         {"alerts.yml", "openapi.json"})
