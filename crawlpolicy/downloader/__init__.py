"""The Scrapy code that the spider, the middlewares and the pipelines share."""
