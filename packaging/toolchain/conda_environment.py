"""Installs conda-forge's packages into a folder, with neither conda nor root.

Usage: conda_environment.py FOLDER PACKAGE...
"""

import asyncio
import sys

import rattler


async def install(folder: str, packages: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
