"""OpenVINO releases that only Intel distributes, installed from the user's own copy."""

import os
import subprocess
from pathlib import Path

from backports import tarfile  # Debian 12's Python has no filter for unpacking

from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.sandbox.launching import Job, run_to_end
from leakmatrix.errors import BuildFailed, Unavailable

FOLDER_VARIABLE = "LEAKMATRIX_ARCHIVES"
LICENCE_VARIABLE = "LEAKMATRIX_ACCEPT_INTEL_EULA"
LIBRARIES = "intel/libraries"
TIMEOUT_SECONDS = 1800

_SILENT_SETTINGS = """\
ACCEPT_EULA=accept
CONTINUE_WITH_OPTIONAL_ERROR=yes
CONTINUE_WITH_INSTALLDIR_OVERWRITE=yes
PSET_INSTALL_DIR={folder}
PSET_MODE=install
COMPONENTS=DEFAULTS
INTEL_SW_IMPROVEMENT_PROGRAM_CONSENT=no
"""


def locate(name: str) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE, "").strip()
    path = Path(folder).expanduser() / name
    accept = f"read Intel's licence inside it, and if you accept it set {LICENCE_VARIABLE}=yes."
    if not (folder and path.is_file()):
        raise Unavailable(
            f"Intel's archive is needed: supply {name}",
            f"Put {name} in a folder, name it in {FOLDER_VARIABLE}, {accept}",
        )
    if os.environ.get(LICENCE_VARIABLE, "").strip().lower() != "yes":
        raise Unavailable(f"Intel's archive {name} is there, but its licence is not accepted", f"Please {accept}")
    return path


def install(name: str, prefix: Path) -> None:
    """Leaves only relative references to the toolkit, so that the prefix can be moved into an image."""
    toolkit = prefix / "intel"
    with scratch() as folder:
        try:
            with tarfile.open(locate(name)) as archive:
                archive.extractall(folder / "unpacked", filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise BuildFailed(f"{name} cannot be unpacked: {error}", "Download it again.") from error
        installer = _find(folder / "unpacked", "install.sh", name)
        (installer.parent / "silent.cfg").write_text(_SILENT_SETTINGS.format(folder=toolkit))
        variables = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": str(folder)}
        toolkit.mkdir()
        command = ["bash", str(installer), "-s", "silent.cfg"]
        _run_installer(Job(command=command, variables=variables, cwd=installer.parent, shared=[folder, toolkit]))
    # Intel's setupvars.sh adds the engine only on the systems that it knows, and is silent on the others.
    site = next(prefix.glob("lib/python*/site-packages"))
    engine = _find(toolkit, "intel64/libinference_engine.so", name).parent
    libraries = [engine, *sorted(toolkit.rglob("external/*/lib")), *sorted(toolkit.rglob("opencv/lib"))]
    binding = _find(toolkit, f"{site.parent.name}/**/openvino/inference_engine", name)
    (prefix / LIBRARIES).mkdir()
    # One folder of links stands for the whole loader path; the first file of a name wins, as it would there.
    for file in {file.name: file for each in reversed(libraries) for file in each.iterdir() if file.is_file()}.values():
        (prefix / LIBRARIES / file.name).symlink_to(os.path.relpath(file, prefix / LIBRARIES))
    (site / "intel-toolkit.pth").write_text(f"{os.path.relpath(binding.parents[1], site)}\n")


def _find(folder: Path, pattern: str, name: str) -> Path:
    """Of the builds for several systems, Ubuntu's oldest, which every release has."""
    found = min(
        folder.rglob(pattern),
        key=lambda path: (not _is_for_ubuntu(path.relative_to(folder)), len(path.parts), path),
        default=None,
    )
    if not found:
        raise BuildFailed(f"{name} gave no {pattern}", "Check that it is Intel's OpenVINO toolkit for Linux.")
    return found


def _is_for_ubuntu(path: Path) -> bool:
    return any(part.startswith("ubuntu") for part in path.parts)


def _run_installer(job: Job) -> None:
    try:
        status, log = run_to_end(job, TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise BuildFailed(f"Intel's installer took over {TIMEOUT_SECONDS} s") from error
    if status:
        raise BuildFailed("Intel's installer failed", "It needs cpio, and was made for Ubuntu 16.04.", log[-8000:])
