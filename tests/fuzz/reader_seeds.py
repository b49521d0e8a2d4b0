"""Writes valid inputs for fuzz_readers.c into a folder, each behind the byte of its command."""

import gzip
import io
import sys
from pathlib import Path

import nibabel
import numpy as np


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def images(shape):
    values = np.arange(np.prod(shape), dtype="i2").reshape(shape)
    one = nibabel.Nifti1Image(values, np.eye(4)).to_bytes()
    header = nibabel.Nifti2Header(endianness=">")
    return [one, gzip.compress(one), nibabel.Nifti2Image(values, np.eye(4), header).to_bytes()]


GRID = np.arange(6).reshape(2, 3)
ARRAYS = [npy(np.array(GRID, kind, order=order)) for kind in ("?", ">f2", "g") for order in "CF"]
TABLES = [
    '\ufeffTitle,,\r\n\r\ng,Y (mV),u\r\n,(mV),\r\na,1,2\r\n# note "\r\n"b ""x""",\u22122e1,NA\r\n',
    "#g;y;u;shift\na;1,5;1.000;1\n\u00e9;2,250;3;1\nTotal;3;4;1\n",
    "y (s)  u [m]\n0 1\n#1 2\n3\t4\n",
    "1,2,3\n4,5,6\n",
    'problem,mu[0],mu[1],k,u,"mu[a]"\n0,1,2,a,1,1\n1,3,4,b,2,2\n',
    "k,u,mu[a],mu[b]\na,1,2,3\n",
]
TEXTS = [table.encode() for table in TABLES] + [gzip.compress(TABLES[1].encode()) * 2]
JSON = [
    b'{"y": [[1, NaN], [null, "Inf"]], "g": ["a", 7, true], "u": [1, 2, -Infinity], "k": 3}',
    b'[{"g": "a", "y": 1, "u": 2}, {"g": "b", "y": null, "u": 3}]',
]
SEEDS = [
    *[TEXTS] * 6,
    *[JSON] * 2,
    *[ARRAYS] * 2,
    [*ARRAYS[:2], npy(GRID.astype(">U2")), npy(GRID.astype("S3").T)],
    images((2, 1, 3, 9)),
    images((2, 2, 3)),
    images((2, 1, 1, 3)),
    [b"nan 1 0 0\nnan 0 1 0\nnan 0 0 1\n", b"0\t0\t0\n1\t0\t0\n0\t1\t0\n0\t0\t1\n"],
]

for command, seeds in enumerate(SEEDS):
    for k, seed in enumerate(seeds):
        Path(sys.argv[1], f"seed-{command}-{k}").write_bytes(bytes([command]) + seed)
