"""The one path to the network: what the spider and the middlewares share of Scrapy."""
