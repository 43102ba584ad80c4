# Crawls one whole site, gently, and leaves its crawl map:
#
#   scrapy crawl site -a policy=policies/prod.yaml -a site=https://example.com
#
# Stop it whenever you like: the same command resumes it.

# Runs and the map belong to the name, so each site has its own.
name: "prod:${site}"

seeds:
  # The start page. Links are followed on its host only, and robots.txt is always obeyed.
  - kind: static_list
    params:
      urls: ["${site}"]
  # The site's sitemaps, if it has any: those that robots.txt names, else /sitemap.xml.
  - kind: sitemap
    params:
      urls: ["${site}"]
      discover: true

# To crawl less than the whole site, uncomment what you need. To try a rule without a crawl:
#   crawlpolicy test policies/prod.yaml https://example.com/cart/1 -a site=https://example.com
#
# filters:
#   # The most pages in one run, so that even an endless site ends. The summary says if it is reached.
#   - kind: budget
#     params: {by: run, limit: 100000}
#   - kind: url_patterns
#     params:
#       deny: [{pathname: /cart/*}]
#   - kind: max_depth
#     params: {max_depth: 5}

# Session ids and other traps are noticed and skipped. To follow their links all the same:
#
# links:
#   traps: false

mutators:
  # Tracking parameters make one page look like many.
  - kind: sanitize
    params:
      drop_params: ["utm_*", gclid, dclid, gbraid, wbraid, fbclid, msclkid, mc_cid, mc_eid]

# To end a run in error once it has taken this long:
#
# schedule:
#   deadline: 12h

# Tell those who read the server's log how to reach you: a URL or an e-mail address.
#
# fetch:
#   contact: you@example.com

impact:
  # Requests in flight to one host at once; change it with -a concurrency=8.
  # Add `delay: 500ms` to wait after each response. A stricter Crawl-delay in robots.txt wins.
  - site: "*"
    concurrency: ${concurrency:-3}

# The crawl always backs off from errors and obeys Retry-After and RateLimit. To also hold it while the
# server is busy, say where to read the load average: a URL or a file, or `local` for this machine.
#
# breaker:
#   learn: true  # find the rate that a limiter allows; false: pause after each 429
#   slowdown: 2  # send fewer requests at once when pages take twice as long; false: never
#   latency: 5s
#   load: {limit: 2, source: "http://example.com:9100/metrics"}
