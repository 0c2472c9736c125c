from tests.lines import walk


def entries(pages, **fields):
    """Lines in which five people on different networks enter the site at each page, which shows that it is public."""
    visits = (walk([page], f"203.{at}.{n}.1", n - 9_000, **fields) for at, page in enumerate(pages) for n in range(5))
    return [each for visit in visits for each in visit]
