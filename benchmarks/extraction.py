"""Scores main content against trafilatura's: `python -m benchmarks.extraction PATH`."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import fmean
from time import process_time

from benchmarks.extraction_pages import Sample, f1, read_samples
from crawlpolicy.content.documents.markdown import to_markdown

POOR = 0.3
ALL = "all"


@dataclass(slots=True)
class Result:
    """One extractor's scores by kind of page, and the processor time it took."""

    scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    seconds: float = 0

    def mean(self, kind: str = ALL) -> float:
        return fmean(self.scores[kind])

    @property
    def poor(self) -> int:
        return sum(score < POOR for score in self.scores[ALL])


def ours(extract: str, sample: Sample) -> str:
    body, html = sample.html.encode(errors="replace"), "text/html; charset=utf-8"
    page = to_markdown(sample.url, body, html, select=(), drop=(), redact=str, extract=extract)
    return page.text if page else ""


def trafilatura(sample: Sample) -> str:
    return import_module("trafilatura").extract(sample.html, url=sample.url) or ""


def measure(samples: Iterable[Sample]) -> dict[str, Result]:
    extractors: dict[str, Callable[[Sample], str]] = {
        "auto": partial(ours, "auto"),
        "landmarks": partial(ours, "landmarks"),
        "trafilatura": trafilatura,
    }
    results = {name: Result() for name in extractors}
    for n, sample in enumerate(samples):
        for name, extract in extractors.items():
            if n == 0:
                extract(sample)  # Imports are not timed.
            began = process_time()
            text = extract(sample)
            results[name].seconds += process_time() - began
            score = f1(text, sample.answer)
            for kind in (ALL, sample.kind):
                results[name].scores[kind].append(score)
    return results


def misses(auto: Result, landmarks: Result, rival: Result) -> list[str]:
    targets = {
        "F1 is 0.03 above trafilatura's": auto.mean() >= rival.mean() + 0.03,
        "half as many poor pages as with landmarks": 2 * auto.poor <= landmarks.poor,
        "half of trafilatura's time": 2 * auto.seconds <= rival.seconds,
    }
    for kind in auto.scores:
        best = max(landmarks.mean(kind), rival.mean(kind))
        targets[f"{kind} is within 0.03 of the best"] = auto.mean(kind) >= best - 0.03
    return [target for target, is_met in targets.items() if not is_met]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="pages.jsonl.xz, or its folder")
    parser.add_argument("--pages", choices=("held-out", "training", ALL), default="held-out")
    options = parser.parse_args()
    try:
        import_module("trafilatura")
        results = measure(
            sample
            for sample in read_samples(options.path)
            if options.pages in (ALL, "held-out" if sample.is_held_out else "training")
        )
    except (ImportError, OSError) as error:
        parser.error(str(error))
    scores = results["auto"].scores
    if not scores:
        parser.error(f"{options.path} has no such pages")
    rows = [["", "Pages", *results], ["---", *["--:"] * 4]]
    for kind in sorted(scores):
        means = [f"{result.mean(kind):.3f}" for result in results.values()]
        rows.append([kind, str(len(scores[kind])), *means])
    rows.append([f"pages under {POOR}", "", *(str(r.poor) for r in results.values())])
    count = len(scores[ALL])
    rows.append(["ms a page", "", *(f"{1000 * r.seconds / count:.1f}" for r in results.values())])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    missed = misses(*results.values())
    print(*lines, *(f"Missed: {target}" for target in missed), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
