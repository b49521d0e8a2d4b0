"""Lets these tests import cli_support, which pytest's importlib mode does not look for."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent))
