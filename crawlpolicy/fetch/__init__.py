"""What a request needs besides Scrapy: the client protocol, robots.txt, identity and login."""
