"""Joining the pages of a post or a thread that runs over several pages."""

from sitehub_web.catalogue.site_texts import SiteTexts
from sitehub_web.catalogue.summaries import PageSummary, letters_of
from sitehub_web.pages.next_page import without_page_marks


def find_next_pages(site: SiteTexts) -> dict[str, str]:
    """Return the path of the page that continues each page, for the pages that are continued."""
    next_pages = {}
    for path, summary in site.summaries.items():
        address = site.pages[path].next_page
        next_path = site.find(address) if address else None
        if next_path and next_path != path and next_path in site.summaries:
            if _continues(summary, site.summaries[next_path]):
                next_pages[path] = next_path
    return next_pages


def series_from(first: str, next_pages: dict[str, str]) -> list[str]:
    """Return the paths of a first page and of all the pages that continue it, in order."""
    series = {first: None}
    path = next_pages.get(first)
    while path and path not in series:
        series[path] = None
        path = next_pages.get(path)
    return list(series)


def without_repeats(series: list[str], site: SiteTexts) -> list[str]:
    """Leave out each page that has the same content as the page before it, as a further page of comments has."""
    if len(series) == 1:
        return series
    runs = [set(site.runs(path)) for path in series]
    parts = series[:1]
    for position in range(1, len(series)):
        if not runs[position] or runs[position] != runs[position - 1]:
            parts.append(series[position])
    return parts


def _continues(page: PageSummary, later: PageSummary) -> bool:
    """Return whether the page that a pager leads to is more of the same text, and not the next post."""
    has_other_date = page.day and later.day and page.day != later.day
    if later.is_locked or (has_other_date and not later.is_thread):
        return False
    title = letters_of(without_page_marks(page.title))
    later_title = letters_of(without_page_marks(later.title))
    if title == later_title:
        return True
    is_numbered = later_title.startswith(title) and later_title.removeprefix(title).isdecimal()
    has_page_mark = without_page_marks(later.title) != later.title
    return is_numbered or (has_page_mark and title in later_title)
