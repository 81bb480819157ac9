"""Measure what reading one page of a built folder costs at two sizes of the folder, and print the ratio.

python -m benchmarks.built_folder
"""

import statistics
import tempfile
from pathlib import Path

import anyio

from benchmarks.measuring import NEVER_S, build_indexes, gateway, timed
from tests.support.hub import write_config
from tests.web.made_up import listing, post, prose, sitemap, write

_PAGE_COUNTS = (300, 3000)
_READS = 200


def build_site(root: Path, page_count: int) -> None:
    """Write a made-up blog with a sitemap."""
    paths = [f"p/{number}/" for number in range(page_count)]
    for path in paths:
        write(root, path, post(prose(path, 1), prose(path, 40)))
    write(root, "index.html", listing("首页", paths[:10]))
    write(root, "sitemap.xml", sitemap(paths))


async def median_read_ms(config: Path) -> dict[int, float]:
    """Read pages of the two sites in turn, and return the median time of a read by the site's number of pages."""
    times: dict[int, list[float]] = {page_count: [] for page_count in _PAGE_COUNTS}
    async with gateway(config) as hub:
        for number in range(_READS):
            for page_count in _PAGE_COUNTS:
                elapsed_ms = await timed(hub, "get_content", site=f"s{page_count}", item_id=f"p/{number}/")
                times[page_count].append(elapsed_ms)
    return {page_count: statistics.median(values) for page_count, values in times.items()}


def main() -> None:
    """Build both sites, and print the cost of a read in each."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sites = {}
        for page_count in _PAGE_COUNTS:
            root = folder / f"built-{page_count}"
            build_site(root, page_count)
            sites[f"s{page_count}"] = {"kind": "web", "path": root, "refresh_s": NEVER_S}
        config = write_config(folder, sites)
        build_indexes(config)
        medians = anyio.run(median_read_ms, config)
    for page_count, median_ms in medians.items():
        print(f"{page_count:,} pages: {median_ms:.1f} ms")
    small, large = medians.values()
    print(f"Ratio: {large / small:.2f}")


if __name__ == "__main__":
    main()
