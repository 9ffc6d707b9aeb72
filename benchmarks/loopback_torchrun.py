"""`dominoes-rl` under torchrun with nothing listening beyond loopback.

Torch's TCP store listens on every interface, whatever address it is given, so the ranks meet in files.
"""

import os
import subprocess
import sys
import tempfile


def torchrun(ranks: int, *arguments: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder}/agents"]
        launch = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *meeting]
        subprocess.run(
            [*launch, "--local-addr=127.0.0.1", __file__, f"{folder}/ranks", *map(str, arguments)],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
            check=True,
            timeout=600,
        )


if __name__ == "__main__":
    from torch import distributed

    from dominoes_rl.cli import main

    rank = int(os.environ["RANK"])
    ranks = int(os.environ["WORLD_SIZE"])
    distributed.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=ranks)
    main(sys.argv[2:])
