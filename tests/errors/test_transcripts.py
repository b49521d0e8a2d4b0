"""Each NAME.model here is refused with the message in NAME.txt.

It is given to `modelc check`, unless its first line is a comment such as `# modelc fit y=1,2`.
"""

import shlex
from pathlib import Path

import pytest

MODELS = sorted(Path(__file__).resolve().parent.glob("*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_transcript(modelc, path):
    text = path.read_text(encoding="utf-8")
    heading = text.splitlines()[0]
    command, *options = shlex.split(heading)[2:] if heading.startswith("# modelc") else ["check"]
    quiet = [] if command == "check" else ["--quiet"]
    message = modelc.refusal(command, modelc.write(path.name, text), *options, *quiet)
    assert message == path.with_suffix(".txt").read_text(encoding="utf-8")
