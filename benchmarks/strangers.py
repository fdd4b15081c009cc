"""Strangers named at any moment, over random sites of the real data: `python -m benchmarks.strangers`.

Each row is one `gaitid evaluate open-set`. It takes CASIA-B's people (51-74 unless given; 1-24 are the passers-by), a
model, and a pattern of the rows to run.
"""

import argparse
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import records, require_data

SIZES = "1,3,12,20"


def rows_of(people: str) -> Iterator[str]:
    casia_b = f"casia-b --people {people} --views 0,36,90,144"
    for matcher in ("default", "vtm"):
        yield f"{casia_b} --sizes {SIZES} --matcher {matcher}"
        yield f"casia-c --sizes {SIZES} --matcher {matcher}"
        yield f"casia-a --sizes 1,3 --matcher {matcher}"
        yield f"kth --probes second --sizes 1,3,10 --matcher {matcher}"
    yield f"{casia_b} --sizes {SIZES} --passers-by 1-24"
    yield f"{casia_b} --sizes 12,20 --passers-by 1-24 --gallery nm-0[12],??-01"
    for learn in ("nothing", "probes", "first"):
        yield f"{casia_b} --sizes 12 --probes [bc]* --learn {learn}"
    yield "casia-c --sizes 12,20 --learn probes"
    yield f"{casia_b} --sizes 12 --other-camera --learn probes"
    for take in ("indoors", "other-clothes"):
        yield f"kth --gallery first,second --probes {take} --other-camera --learn probes --sizes 3,10 --choices 66"
    for walks in (4, 11):
        yield f"gist --walks {walks} --sizes 1,3,5 --choices 60"
    yield "cmu-heads --walks 4 --sizes 1,3"


def measured(row: str, model: str | None) -> str:
    """In percent: strangers' walks named, in all and in nine sites of ten; the estimate; and own walks named."""
    name, *options = row.split()
    (result,) = records(
        "evaluate", "open-set", require_data() / name, *options, *(["--model", model] if model else [])
    )
    lines = [row]
    for size, strangers in result["strangers_named"].items():
        own = [result[kind][size]["percent"] for kind in ("normal_named", "changed_named")]
        rates = f"{strangers['percent']}, {result['nine_sites_in_ten'][size]}"
        lines.append(f"  {size}: {rates}; estimated {result['estimate'][size]}; own, plain and changed {own}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("people", nargs="?", default="51-74")
    parser.add_argument("--model")
    parser.add_argument("--rows", default="")
    arguments = parser.parse_args()
    rows = [row for row in rows_of(arguments.people) if re.search(arguments.rows, row)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for text in pool.map(lambda row: measured(row, arguments.model), rows):
            print(text, flush=True)
