"""The syntax files, against the language's own keywords."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VIM = ROOT / "editors/vim"
TEXTMATE = ROOT / "editors/modelc.tmLanguage.json"

SAMPLE = """\
data count[n] : int  # data
param start > 0.5 start 1e-3
output[i] ~ normal(start, 1) where step > 2
target += if a then b else c
"""
# A line, a text in it, and what that is to Vim and to TextMate.
EXPECTED = [
    (0, "data", "modelcStatement", "storage.type"),
    (0, "count", "", None),
    (0, "int", "modelcType", "support.type"),
    (0, "# data", "modelcComment", "comment.line.number-sign"),
    (1, "start >", "", None),
    (1, "0.5", "modelcNumber", "constant.numeric"),
    (1, "start 1", "modelcKeyword", "keyword.control"),
    (2, "output", "", None),
    (2, "~", "modelcOperator", "keyword.operator"),
    (2, "normal", "modelcFunction", "entity.name.function"),
    (2, "where", "modelcKeyword", "keyword.control"),
    (2, "step", "", None),
    (3, "target", "modelcStatement", "keyword.other"),
    (3, "then", "modelcConditional", "keyword.control"),
]
LINES = SAMPLE.splitlines()


def test_both_know_every_keyword():
    table = (ROOT / "src/front/tokens.c").read_text()
    keywords = set(re.findall(r'\{"(\w+)", \w+, TOKEN_', table))
    assert "param" in keywords
    for path in VIM / "syntax/modelc.vim", TEXTMATE:
        assert keywords <= set(re.findall(r"[a-z]+", path.read_text())), path


@pytest.mark.skipif(not shutil.which("vim"), reason="needs Vim")
def test_vim_tells_keywords_from_names(tmp_path):
    (tmp_path / "sample.model").write_text(SAMPLE)
    places = [[line + 1, LINES[line].index(text) + 1] for line, text, *_ in EXPECTED]
    groups = f"map({places}, 'synIDattr(synID(v:val[0], v:val[1], 1), \"name\")')"
    command = ["vim", "-es", "-N", "-n", "-u", "NONE", "-i", "NONE", "--cmd", f"set rtp^={VIM}"]
    command += ["--cmd", "syntax on", "-c", f"call writefile({groups}, 'groups')", "-c", "q"]
    subprocess.run([*command, "sample.model"], cwd=tmp_path, check=True, timeout=60)
    assert (tmp_path / "groups").read_text().splitlines() == [row[2] for row in EXPECTED]


def test_textmate_patterns_tell_keywords_from_names():
    """The leftmost match wins, and among those the first pattern."""
    patterns = json.loads(TEXTMATE.read_text(encoding="utf-8"))["patterns"]
    every = re.compile("|".join(f"(?P<p{k}>{each['match']})" for k, each in enumerate(patterns)))
    for line, text, _, scope in EXPECTED:
        place = LINES[line].index(text)
        found = [m for m in every.finditer(LINES[line]) if m.start() <= place < m.end()]
        names = [patterns[int(match.lastgroup[1:])]["name"] for match in found]
        assert names == ([f"{scope}.modelc"] if scope else []), text
