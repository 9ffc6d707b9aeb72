"""What a hand-in's process may reach: its environment variables, and under Landlock its files and ports."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, RestrictFlag, Ruleset, Scope

from dominoes_rl._support.checks import InputError

PACKAGE = Path(__file__).parents[1]
# Only these parts of a prefix, since teachers keep work in /usr/src, or around a virtual environment.
INSTALLED = ("bin", "lib", "lib64", "libexec", "share", "pyvenv.cfg")
SETTINGS = ("fonts", "ld.so.cache", "localtime", "mime.types", "nsswitch.conf", "passwd", "ssl/openssl.cnf")
# The rest of /proc has other processes' command lines, and so perhaps the seed.
MACHINE = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/self", "/sys", "/dev/urandom", "/dev/zero")
PASSED_ON = ("COMSPEC", "LD_LIBRARY_PATH", "NUMBA_DISABLE_JIT", "SYSTEMROOT")  # Python may need them to start

READ_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
WRITE_FILE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
DEVICES = AccessFS.MAKE_BLOCK | AccessFS.MAKE_CHAR | AccessFS.IOCTL_DEV

CONTAINER = (
    'docker run --rm --network none --pids-limit 512 -v "$PWD/submissions.zip:/submissions.zip:ro" '
    '-v "$PWD/grades:/grades" dominoes dominoes-rl grade /submissions.zip --out /grades'
)
REFUSAL = (
    "hand-ins can't be confined here, since that needs Linux with Landlock, so they could read, change or "
    f"delete your files. Grade in a container whose image has dominoes-rl:\n\n    {CONTAINER}\n\n"
    "If this is that container, or you trust every hand-in, add --unconfined (unconfined=True)."
)


def can_confine() -> bool:
    try:
        return landlockpy.supported()
    except OSError:  # a container may forbid even asking
        return False


@functools.cache
def installed() -> tuple[Path, ...]:
    """Python, the libraries and the system's programs. The import path may have a teacher's folders too."""
    prefixes = ("/", "/usr", "/usr/local", sys.base_prefix, sys.prefix)
    paths = [PACKAGE, Path("/nix/store"), *(Path(prefix, part) for prefix in prefixes for part in INSTALLED)]
    paths += [Path(each) for each in sys.path if os.path.isabs(each) and any(Path(each).glob("*.dist-info"))]
    paths += map(Path, filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
    return tuple(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))


def check_out_of_reach(*private: Path) -> None:
    for path in private:
        if around := next((each for each in installed() if path.resolve().is_relative_to(each)), None):
            raise InputError(f"hand-ins may read the libraries in {around}, so move {path} out of there")


def clean_environment(home: Path, kernels: Path | None) -> dict[str, str]:
    libraries = [each for each in sys.path if any(map(Path(each).resolve().is_relative_to, installed()))]
    return {
        **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(home)),
        **({"NUMBA_CACHE_DIR": str(kernels)} if kernels else {}),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), "/usr/local/bin", os.defpath]),
        "PYTHONPATH": os.pathsep.join(_with_package(libraries)),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "USER": "student",
        "OMP_NUM_THREADS": "1",
        "MPLBACKEND": "agg",  # so that a plot opens no window
        "PIP_DRY_RUN": "1",  # and however pip is started, it installs nothing
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
    }


def _with_package(libraries: list[str]) -> list[str]:
    """A clone isn't among the libraries, and must come before any other copy of the package that is."""
    return libraries if str(PACKAGE.parent) in libraries else [str(PACKAGE.parent), *libraries]


def confine(own: Path, readable: Iterable[Path]) -> None:
    """For good, keep this process and its children to its `own` folder, and to reading what it needs."""
    # Whatever the kernel can deny and no rule allows is denied, which covers all ports.
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in [*readable, *map(Path, MACHINE), *(Path("/etc", name) for name in SETTINGS)]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, READ_FILE | AccessFS.READ_DIR if os.path.isdir(path) else READ_FILE)
        for path in (Path("/proc"), PACKAGE.parent):  # to find a process or a package, Python lists these
            rules.allow_path(path, AccessFS.READ_DIR)
        rules.allow_path(os.devnull, READ_FILE | WRITE_FILE)
        rules.allow_path(own, rules.handled_fs & ~DEVICES)
        os.open("/proc/self", os.O_RDONLY)  # left open, or the kernel may forget the folder that has the rule
        rules.restrict(RestrictFlag.TSYNC)
