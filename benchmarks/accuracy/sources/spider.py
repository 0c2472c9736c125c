"""A Scrapy spider that follows every link of the site at `url`."""

from scrapy import Request, Spider
from scrapy.linkextractors import LinkExtractor


class WholeSite(Spider):
    name = "whole-site"

    async def start(self):
        yield Request(self.url)

    def parse(self, response):
        yield from response.follow_all(link for link in LinkExtractor().extract_links(response) if self.url in link.url)
