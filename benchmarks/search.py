"""`gaitid search` on KTH: each person's outdoor take is sought among everybody's passes in another take."""

from pathlib import Path

from benchmarks.common import records, require_data


def rank_of(query: Path, footage: list[Path]) -> int:
    hits = records("search", query, *footage)
    return next(each["rank"] for each in hits if Path(each["recording"]).parent == query.parent)


if __name__ == "__main__":
    for take in ("indoors", "other-clothes"):
        videos = sorted(require_data().glob(f"kth/*/{take}.mp4"))
        ranks = [rank_of(each.with_stem("first"), videos) for each in videos]
        print(f"{take}: first for {ranks.count(1)} of {len(ranks)}; ranks {ranks}", flush=True)
