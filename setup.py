"""scrapyd-deploy and shub build their eggs through this file."""

import compileall
import shutil
from pathlib import Path
from py_compile import PycInvalidationMode

from setuptools import setup
from setuptools.command.bdist_egg import bdist_egg


class CompiledEgg(bdist_egg):
    """Puts bytecode beside the source. A zip's `__pycache__` is unread, so each job would compile.

    Another version of Python ignores the bytecode, and reads the source.
    """

    def call_command(self, cmdname, **options):
        command = super().call_command(cmdname, **options)
        if cmdname == "install_lib":
            for cache in list(Path(self.bdist_dir).rglob("__pycache__")):
                shutil.rmtree(cache)
            checked = PycInvalidationMode.CHECKED_HASH
            compileall.compile_dir(
                self.bdist_dir, ddir="", quiet=1, legacy=True, invalidation_mode=checked
            )
        return command


setup(cmdclass={"bdist_egg": CompiledEgg})
