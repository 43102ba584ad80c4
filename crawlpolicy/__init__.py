"""A policy layer for Scrapy: one YAML file says where a crawl goes, and how gently."""

from pathlib import Path

__version__ = "0.1.0"

# Installed, spiders/ and its siblings are sub-packages. In a checkout they stand beside us.
_checkout = Path(__file__).parent.parent
if (_checkout / "scrapy.cfg").is_file():
    __path__.append(str(_checkout))
