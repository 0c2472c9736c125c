"""Reading figures out of a page, and waiting for a live one."""

import html
import re
import time


def figure(page, name):
    return re.search(rf'data-figure="{name}".*?class="value">(.*?)<', page, re.DOTALL)[1]


def commands(page):
    return [html.unescape(each) for each in re.findall(r"<summary>Command</summary><code>(.*?)</code>", page)]


def eventually(holds, seconds=120):
    """Generous, since it is not speed that is tested."""
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def fitted(client, query):
    """A live page once its models are there."""
    return eventually(lambda: 'class="card fitting"' not in (page := client.get(query).text) and page)
