"""Where a project's Scrapy settings and the policy both have a say."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from crawlpolicy.policy.schema import Policy

logger = logging.getLogger(__name__)

_BROWSERS_OWN = ("Accept", "Accept-Language", "Accept-Encoding")
# The start of the names of the settings that a stock component reads, by its module.
_SETTINGS_OF = {
    "cookies": ("COOKIES_",),
    "depth": ("DEPTH_",),
    "httpauth": ("HTTPAUTH_",),
    "httpcache": ("HTTPCACHE_ENABLED",),
    "httperror": ("HTTPERROR_",),
    "logstats": ("LOGSTATS_",),
    "redirect": ("REDIRECT_", "METAREFRESH_"),
    "referer": ("REFERER_", "REFERRER_"),
    "retry": ("RETRY_",),
    "robotstxt": ("ROBOTSTXT_",),
    "throttle": ("AUTOTHROTTLE_ENABLED",),
    "urllength": ("URLLENGTH_",),
}
# The start of the names of the settings that only Scrapy's own download handlers read.
_FOR_STOCK_HANDLERS = (
    "DNS",
    "DOWNLOAD_BIND_ADDRESS",
    "DOWNLOAD_FAIL_ON_DATALOSS",
    "DOWNLOAD_TLS_",
    "DOWNLOADER_CLIENT",
    "TWISTED_DNS_",
)
# Our own requests are never duplicates, and their callbacks raise nothing.
_FOR_OWN_CODE = ("CLOSESPIDER_ERRORCOUNT", "DUPEFILTER_")
# These ask for what the crawl does anyway.
_AGREED = {"ROBOTSTXT_OBEY": True, "COOKIES_ENABLED": False, "REFERER_ENABLED": False}
# The keys of `fetch` that a middleware applies to other people's spiders.
_KEYS_OF = {
    "ImpactMiddleware": ("concurrency",),
    "RobotsMiddleware": ("agent",),
    "SimulationMiddleware": ("user_agent", "contact", "headers"),
    "AddressMiddleware": ("proxy", "allow_private"),
    "RenderMiddleware": ("render", "timeout"),
}


def changed_by_user(settings: BaseSettings, name: str) -> bool:
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"]


def with_project_headers(policy: Policy, settings: BaseSettings) -> Policy:
    """Let USER_AGENT and DEFAULT_REQUEST_HEADERS fill in what the policy does not say."""
    fetch, headers = policy.fetch, _project_headers(settings)
    said = {name.title() for name in fetch.headers} | {*(_BROWSERS_OWN if policy.cache else ())}
    if fetch.user_agent or "agent" in fetch.model_fields_set:
        said.add("User-Agent")
    headers = {name: value for name, value in headers.items() if name not in said}
    if not headers:
        return policy
    user_agent = headers.pop("User-Agent", fetch.user_agent)
    update = {"user_agent": user_agent, "headers": {**headers, **fetch.headers}}
    return policy.model_copy(update={"fetch": fetch.model_copy(update=update)})


def warn_of_overruled(
    settings: BaseSettings, policy: Policy, forced: Mapping[str, Any], removed: Collection[str]
) -> None:
    """Name each setting of the user's that will have no effect. `removed` holds stock modules."""
    prefixes = tuple(prefix for module in removed for prefix in _SETTINGS_OF.get(module, ()))
    names = []
    for name in (str(each) for each in settings if changed_by_user(settings, str(each))):
        if name in forced:
            is_overruled = _differs(settings, name, forced[name])
        else:
            is_overruled = name.startswith(prefixes) and _is_unusual(settings, name)
        names += [name] * is_overruled
    sent = {name.title(): value for name, value in policy.fetch.headers.items()}
    sent.setdefault("User-Agent", policy.fetch.user_agent or "")
    for name, value in _project_headers(settings).items():
        if sent.get(name) != value:
            is_agent = name == "User-Agent" and changed_by_user(settings, "USER_AGENT")
            names.append("USER_AGENT" if is_agent else f"DEFAULT_REQUEST_HEADERS[{name}]")
    if names:
        logger.warning(
            "the policy decides in place of these settings: %s", ", ".join(sorted(names))
        )


def warn_of_unread(settings: BaseSettings, *, has_external: bool, has_handler: bool) -> None:
    """Name each setting of the user's that is for a part which this crawl does not have."""
    prefixes = () if has_handler else _FOR_STOCK_HANDLERS
    unread = (*prefixes, *(() if has_external else _FOR_OWN_CODE))
    names = (name for name in map(str, settings) if name.startswith(unread))
    if given := [n for n in names if changed_by_user(settings, n) and _is_unusual(settings, n)]:
        logger.warning("these settings have no effect on this crawl: %s", ", ".join(sorted(given)))


def warn_of_unused_keys(settings: BaseSettings, policy: Policy) -> None:
    """Name each key of `fetch` that the add-on leaves to the project's own settings."""
    listed = settings.getdict("DOWNLOADER_MIDDLEWARES")
    paths = (str(getattr(each, "__name__", each)) for each in listed if listed[each] is not None)
    used = {key for path in paths for key in _KEYS_OF.get(path.rpartition(".")[2], ())}
    if unused := sorted(policy.fetch.model_fields_set - used):
        logger.warning(
            "the add-on does not apply %s; your project's settings decide these",
            ", ".join(f"fetch.{key}" for key in unused),
        )


def _project_headers(settings: BaseSettings) -> dict[str, str]:
    given: dict[str, Any] = {}
    if changed_by_user(settings, "USER_AGENT"):
        given["User-Agent"] = settings["USER_AGENT"]
    if changed_by_user(settings, "DEFAULT_REQUEST_HEADERS"):
        given |= settings.getdict("DEFAULT_REQUEST_HEADERS")
    return {str(name).title(): str(value) for name, value in given.items() if value}


def _is_unusual(settings: BaseSettings, name: str) -> bool:
    # Not getattr, which warns of a deprecated name.
    return _differs(settings, name, _AGREED.get(name, vars(default_settings).get(name)))


def _differs(settings: BaseSettings, name: str, value: object) -> bool:
    """On the command line every value is text."""
    if isinstance(value, bool):
        return settings.getbool(name) != value
    if isinstance(value, int | float):
        return settings.getfloat(name) != value
    return bool((settings[name] or None) != value)
