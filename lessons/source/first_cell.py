# Run this cell first. It installs dominoes-rl if that is missing, which takes a minute or two.
import importlib.metadata
import importlib.util
import subprocess
import sys

PACKAGE = ""  # set by the teacher: a wheel's path or web address, or "git+https://..."

if importlib.util.find_spec("dominoes_rl") is None:
    if not PACKAGE:
        raise SystemExit("dominoes-rl isn't installed. Ask your teacher for its address, and set PACKAGE.")
    # Asking for the version of torch that is already here keeps pip from replacing it.
    same_torch = [f"torch=={each.version}" for each in importlib.metadata.distributions(name="torch")][:1]
    command = [sys.executable, "-m", "pip", "install", PACKAGE, *same_torch]
    pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise SystemExit(
            f"{pip.stderr}\nInstalling failed. Check PACKAGE, and that any torch is 2.8 or later."
        )
    importlib.invalidate_caches()
print("dominoes-rl is ready.")
