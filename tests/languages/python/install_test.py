"""The wheel, and a build from a git URL, each in a new environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import ROOT, Case, broker

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


class Install(Case):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.python = self.folder / "env/bin/python"
        self.call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env")

    def call(self, *command, folder=None):
        done = subprocess.run(command, cwd=folder or self.folder, env=ENVIRONMENT, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def install(self, what):
        self.call(self.python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir", what)
        package, = self.folder.glob("env/lib/*/site-packages/wipecast")
        readme = next(package.parent.glob("wipecast-*.dist-info/METADATA")).read_text()
        example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
        self.assertEqual(self.call(self.python, "-c", example.replace("tcp://127.0.0.1:7570", broker().address)),
                         "350\n400\n")
        self.assertTrue((package / "py.typed").exists() and (package / "_native.pyi").exists())
        self.assertTrue(list(package.parent.glob("wipecast-*.dist-info/**/LICENSE")))
        return package / "_native.abi3.so"

    def test_the_wheel(self):
        self.call("cmake", "--build", os.environ["BUILD"], "--target", "package_python")
        wheel, = Path(os.environ["BUILD"]).glob("dist/wipecast-*-cp310-abi3-*.whl")
        module = self.install(wheel)
        exported = self.call("nm", "-DC", "--defined-only", module)
        self.assertIn("PyInit__native", exported)
        self.assertNotIn("wipecast", exported)

        module.write_bytes(module.read_bytes().replace(b"libzmq.so.5", b"libzmq.so.X"))
        refusal = subprocess.run([self.python, "-c", "import wipecast"], env=ENVIRONMENT, capture_output=True)
        self.assertIn(b"apt install libzmq5", refusal.stderr)

    def test_a_git_url(self):
        """The repository is made from the files as they are, committed or not."""
        source = self.folder / "source"
        shutil.copytree(ROOT / "lib", source / "lib")
        shutil.copytree(ROOT / "node", source / "node", symlinks=True, ignore=shutil.ignore_patterns("node_modules"))
        for name in ("CMakeLists.txt", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, source)
        for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm Source"):
            self.call("git", *words.split(), folder=source)
        self.install(f"git+{source.as_uri()}#subdirectory=node/bindings/python")
