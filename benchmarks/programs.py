"""Where the built programs are."""

import os
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build" / os.environ.get("PRESET", "release")
COLLBENCH = str(BUILD / "collbench")
MPIRUN = ["mpirun", "-n", "2"]
